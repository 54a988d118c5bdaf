# MPO on a released model. Run the targets `preflight` and `pilot` first: the pilot shows whether
# the gate and margins leave enough sets, and what the full run will cost.
data:
  manifest: data/manifest.jsonl
  shares: {train: 0, preference: 0.85, dev: 0.05, test: 0.1}  # of rows without a `split`

model:
  load:
  precision: bfloat16

scoring:
  reward: whisper:openai/whisper-small
  judge: ctc:facebook/wav2vec2-base-960h  # for English; keep it apart from the reward

candidates: {candidates: 10, temperature: 1.0, top_k: 50, max_tokens: 1500}

evaluation:
  split: test  # tune with `dev`
  sampling: {temperature: 0.8, top_k: 50, max_tokens: 1500}

arm_defaults:
  pairs:
    gate: 0.0
    margins: {sim: 0.05, f0_rmse: 0.05}
  min_sets: 100
  loss: {dpo_weight: 10, ce_weight: 1, beta: 0.1}
  schedule: {epochs: 2, learning_rate: 1.0e-6, batch_size: 8}

arms:
  combined:
    pairs: {strategy: combined}
  mpo:
    pairs: {strategy: mpo}

tables:
  table2:
    arms: [sft, combined, mpo]
    metrics: [cer, wer, sim, f0_rmse]
    paper: mpo_table2
