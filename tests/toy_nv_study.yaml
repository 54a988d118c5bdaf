data: {manifest: data/tagged.jsonl, shard_size: 16}
tags:
  corpus: {Hush: Shh}
  model: {Cough: "[throat]"}
base:
  schedule: {steps: 30, learning_rate: 5.0e-3, batch_size: 4}
preference_hours: 0.002
judge_recogniser:
  shape: {layers: 1, width: 24}
  schedule: {steps: 60, learning_rate: 5.0e-3, batch_size: 4}
scoring: {tag_judge: trained_judge}
candidates: {repetition_window: 10, top_p: 0.9, max_tokens: 90}
evaluation:
  sampling: {max_tokens: 90}
arm_defaults:
  pairs: {strategy: single, metrics: [nv_cer], faults: []}
  loss: {dpo_weight: 1, ce_weight: 0}
  schedule: {epochs: 1, learning_rate: 3.0e-3, batch_size: 2, decay: none}
arms:
  wnv_1: {schedule: {epochs: 2}, reported: 1}
  wnv_5: {pairs: {w_nv: 5}}
  mixed: {pairs: {metrics: [composite], chosen: recording, rejected: untagged}}
tables:
  single: {arms: [base, sft, wnv_1, mixed], metrics: [nv_cer, pcer, cer], prompts: single_tag,
           rule: nv_paper, scatter: [cer, pcer], paper: nv_table3}
  epochs: {arms: [base, wnv_1], metrics: [pcer], prompts: single_tag, by_step: true}
  multi: {arms: [base, recordings], metrics: [pcer, dnsmos], prompts: multi_tag}
