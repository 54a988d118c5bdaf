# Table 2 on a released model of Llasa's format, with LoRA in bfloat16.
data: {manifest: data/manifest.jsonl, shard_size: 16}
model: {load: "llasa:llasa", precision: bfloat16}
codec: {load: "xcodec2:xcodec2"}
scoring: {reward: "paraformer:paraformer", judge: "paraformer:paraformer", speaker: "xvector:xvector", pitch: dio}
candidates: {candidates: 4, temperature: 0.8, max_tokens: 100}
evaluation:
  sampling: {max_tokens: 100}
arm_defaults:
  pairs: {gate: 99, faults: [], margins: {sim: 0, f0_rmse: 0}}
  lora: {rank: 2}
  schedule: {steps: 3, learning_rate: 3.0e-2, batch_size: 2}
arms:
  combined: {pairs: {strategy: combined}, lora: null}
  mpo:
tables:
  table2: {arms: [sft, combined, mpo], metrics: [cer, sim, f0_rmse], paper: mpo_table2}
compute: {batch_tokens: 700, gradient_checkpointing: true}
