# The whole graph on synthetic vowels, with nothing to download.
data: {manifest: data/manifest.jsonl, shard_size: 8}
codec:
  codes: 24
  refiner: {layers: 1, width: 16}
  schedule: {steps: 10, learning_rate: 1.0e-3, batch_size: 4}
recogniser:
  shape: {layers: 1, width: 32}
  schedule: {steps: 60, learning_rate: 5.0e-3, batch_size: 4}
model:
  shape: {layers: 1, width: 32, heads: 2, mlp_width: 32}
  shifts: 2
  pretrain:
    code_noise: 0.1
    schedule: {steps: 60, learning_rate: 5.0e-3, batch_size: 4}
  sft:
    schedule: {steps: 5, learning_rate: 1.0e-3, batch_size: 4}
scoring: {reward: trained, judge: trained, pitch: dio}
candidates: {candidates: 4, top_k: 8, max_tokens: 40}
evaluation:
  sampling: {top_k: 8, max_tokens: 40}
arm_defaults:
  pairs: {gate: 5.0, faults: [], margins: {sim: 0.001, f0_rmse: 0.001}}
  schedule: {steps: 4, learning_rate: 3.0e-3, batch_size: 2}
arms:
  mpo:
    loss: {beta: 0.1}
  combined:
    pairs: {strategy: combined}
    checkpoints: [2]
tables:
  table1: {arms: [sft, combined], metrics: [cer], by_step: true}
  table2: {arms: [sft, mpo, combined, resynthesis, recordings], metrics: [cer, sim, f0_rmse]}
