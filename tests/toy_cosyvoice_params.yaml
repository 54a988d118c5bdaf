# The NV paper's Table 3 on a CosyVoice2 folder. The test adds `compute.worker`.
data: {manifest: data/tagged.jsonl, shard_size: 16}
model: {load: "cosyvoice2:cosyvoice"}
tags:
  corpus: {Hush: Shh}
  recogniser: {Shh: Shh}
base:
  lora: {rank: 2}
  schedule: {steps: 2, learning_rate: 1.0e-3, batch_size: 4}
scoring: {reward: "nv_asr:nv_asr", judge: "nv_asr:nv_asr", pitch: dio}
candidates: {candidates: 4, top_p: 0.9, top_k: 30, repetition_window: 10, max_tokens: 60}
evaluation:
  sampling: {top_p: 0.8, top_k: 25, repetition_window: 10, max_tokens: 60}
arm_defaults:
  pairs: {strategy: single, metrics: [nv_cer], faults: []}
  loss: {dpo_weight: 1, ce_weight: 0, ce_reduction: token_mean}
  schedule: {epochs: 1, learning_rate: 3.0e-3, batch_size: 2}
arms:
  wnv_1:
  wnv_5: {pairs: {w_nv: 5}}
  wnv_10: {pairs: {w_nv: 10}}
tables:
  nv_table3:
    {arms: [base, sft, wnv_1, wnv_5, wnv_10], metrics: [nv_cer, pcer, cer], rule: nv_paper, paper: nv_table3}
