# The demo: MPO in miniature, for two CPU cores. Every key is described in docs/configuration.md.
seed: 0

data:
  manifest: null  # your own JSON Lines manifest; while it is null, the demo corpus is generated
  shares: {train: 0.5, preference: 0.3, dev: 0.05, test: 0.15}  # of a manifest's rows
  demo:
    voices:
      - en_US-ljspeech-medium
      - en_US-john-medium
      - en_US-kristin-medium
      - en_US-norman-medium
    sentences: {train: 1000, preference: 2200, dev: 400, test: 400}
  shard_size: 200

codec:
  codes: 2048
  max_clips: 800
  refiner: {layers: 4, width: 128}
  schedule: {steps: 1500, learning_rate: 3.0e-3, warmup_steps: 30}

recogniser:
  shape: {layers: 5, width: 160}
  schedule: {steps: 1400, learning_rate: 3.0e-3, warmup_steps: 40, weight_decay: 0.1}

model:
  shape: {layers: 4, width: 128, heads: 4, mlp_width: 384}
  pretrain:
    splits: [train]
    code_noise: 0.45
    schedule: {steps: 700, learning_rate: 3.0e-3, warmup_steps: 100, decay: none, weight_decay: 0.1}
  sft:
    splits: [train, preference]  # so that no arm hears a recording that the baseline has not
    code_noise: 0.25
    schedule: {steps: 1300, learning_rate: 3.0e-3, warmup_steps: 20, weight_decay: 0.1}

scoring:
  reward: trained
  judge: ctc:facebook/wav2vec2-base-960h
  speaker: resemblyzer
  pitch: dio

candidates: {candidates: 10, temperature: 0.8, top_k: 50, max_tokens: 160}

evaluation:
  split: test  # tune with `dev`
  sampling: {temperature: 0, max_tokens: 160}  # greedy suits the SFT model best

arm_defaults:
  pairs:
    gate: 0.0
    margins: {sim: 0.05, f0_rmse: 0.05}  # the paper's 0.1 suits its own scorers
  min_sets: 100
  loss: {dpo_weight: 10, ce_weight: 1, beta: 0.3}
  schedule: {steps: 300, learning_rate: 4.0e-4, batch_size: 16, warmup_steps: 10}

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
    schedule: {steps: 600, decay: none}
    checkpoints: [100, 300]
  without_ce:
    pairs: {strategy: single, metrics: [cer]}
    schedule: {steps: 600, decay: none}
    checkpoints: [100, 300]
    loss: {ce_weight: 0}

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
