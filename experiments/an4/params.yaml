# MPO on real recordings, for two CPU cores: `make real`. See docs/results.md.
seed: 0

data:
  manifest: data/manifest.jsonl  # written by prepare.py
  shard_size: 250

codec:
  load: mimi:kyutai/mimi
  options: {codebooks: 4, precision: bfloat16}

recogniser:
  splits: [train, preference]
  max_clips: 3200
  shape: {layers: 5, width: 128}
  schedule: {steps: 2000, learning_rate: 3.0e-3, warmup_steps: 40, weight_decay: 0.1}

model:
  shape: {layers: 6, width: 96, heads: 6, mlp_width: 192}
  shifts: 2
  pretrain:
    splits: [train, preference]
    join: 5
    join_others: 1.0
    code_noise: 0.3
    schedule: {steps: 2500, learning_rate: 6.0e-3, warmup_steps: 100, weight_decay: 0.1, optimiser: muon}
  sft:
    splits: [preference]
    code_noise: 0.3
    schedule: {steps: 40, learning_rate: 5.0e-4, warmup_steps: 10, weight_decay: 0.1, optimiser: muon}

scoring:
  reward: trained
  judge: ctc:facebook/wav2vec2-base-960h
  speaker: resemblyzer
  pitch: autocorrelation
  precision: bfloat16

candidates: {candidates: 4, temperature: 0.6, top_k: 30, max_tokens: 400}

evaluation:
  split: test
  sampling: {temperature: 0, max_tokens: 400}

arm_defaults:
  pairs:
    gate: 0.05  # about one letter
    margins: {sim: 0.05, f0_rmse: 0.05}
  min_sets: 100
  loss: {dpo_weight: 10, ce_weight: 1, beta: 0.3}
  schedule: {steps: 500, learning_rate: 4.0e-4, batch_size: 16, warmup_steps: 10}

arms:
  cer_only:
    pairs: {strategy: single, metrics: [cer]}
  mpo:
    pairs: {strategy: mpo}

tables:
  table2:
    arms: [sft, cer_only, mpo, resynthesis, recordings]
    metrics: [cer, wer, sim, f0_rmse]
