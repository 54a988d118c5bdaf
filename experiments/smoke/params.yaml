# The demo's graph at a size that runs in about a minute. Its model does not speak.
data:
  demo:
    voices: [en_US-ljspeech-medium, en_US-john-medium]
    sentences: {train: 32, preference: 12, dev: 6, test: 6}
  shard_size: 16

codec:
  codes: 64
  refiner: {layers: 1, width: 32}
  schedule: {steps: 20, learning_rate: 3.0e-3, batch_size: 8}

recogniser:
  shape: {layers: 2, width: 64}
  schedule: {steps: 120, learning_rate: 1.0e-2, batch_size: 8}

model:
  shape: {layers: 2, width: 64, heads: 2, mlp_width: 128}
  pretrain:
    schedule: {steps: 120, learning_rate: 5.0e-3, batch_size: 8}
  sft:
    schedule: {steps: 10, learning_rate: 1.0e-3, batch_size: 8}

scoring:
  reward: trained
  judge: ctc:facebook/wav2vec2-base-960h
  pitch: dio

candidates: {candidates: 4, top_k: 20, max_tokens: 100}

evaluation:
  split: test
  sampling: {top_k: 20, max_tokens: 100}

arm_defaults:
  pairs:
    gate: 2.0  # open, since no candidate of this model is intelligible
    margins: {sim: 0.01, f0_rmse: 0.01}
  loss: {dpo_weight: 10, ce_weight: 1, beta: 0.1}
  schedule: {steps: 6, learning_rate: 1.0e-3, batch_size: 4}

arms:
  cer_only:
    pairs: {strategy: single, metrics: [cer]}
  sim_only:
    pairs: {strategy: single, metrics: [sim]}
  prosody_only:
    pairs: {strategy: single, metrics: [f0_rmse]}
  combined:
    pairs: {strategy: combined}
  mpo:
    pairs: {strategy: mpo}
  with_ce:
    pairs: {strategy: single, metrics: [cer]}
    checkpoints: [3]
  without_ce:
    pairs: {strategy: single, metrics: [cer]}
    loss: {ce_weight: 0}
    checkpoints: [3]

tables:
  table1:
    arms: [sft, without_ce, with_ce]
    metrics: [cer]
    by_step: true
    paper: mpo_table1
  table2:
    arms: [sft, cer_only, sim_only, prosody_only, combined, mpo, recordings]
    metrics: [cer, wer, sim, f0_rmse]
    paper: mpo_table2
