# The non-verbal paper (arXiv 2608.24163) at its size. It has never been run: it needs GPUs, the
# released weights and your copy of the data. "Ours" marks a value that the paper does not give.
data:
  # Emilia-NV with "split": "preference" on every row, and NV-Bench's Mandarin sets as "test".
  manifest: data/manifest.jsonl
  shard_size: 1000  # ours

model:
  load: cosyvoice2:FunAudioLLM/CosyVoice2-0.5B
  voice_pool: data/voices.jsonl  # ours: Emilia-NV names no speakers
  precision: bfloat16  # ours

tags:
  # The paper's recogniser knows all 18 tags. NV-Bench lists 13 for the released one: check that
  # yours writes these five too, or take their rows out.
  recogniser:
    {Crying: Crying, Shh: Shh, Surprise-wa: Surprise-wa, Surprise-yo: Surprise-yo, Question-yi: Question-yi}
  model: {Breathing: "[breath]"}  # ours: CosyVoice2's own token; `base` adds those that it lacks

base:
  splits: [preference]
  schedule: {epochs: 4, learning_rate: 1.0e-5, batch_size: 128, decay: none}  # batch, decay ours
preference_hours: 100

scoring:
  reward: nv_asr:CharlesNi/Multilingual-NVASR
  judge: nv_asr:CharlesNi/Multilingual-NVASR
  speaker: resemblyzer
  quality: [utmos:k2-fsa/TTS_eval_models]

candidates: {candidates: 8, top_p: 0.9, top_k: 30, repetition_window: 10, repetition_share: 0.1}

evaluation:
  sampling: {top_p: 0.8, top_k: 25, repetition_window: 10, repetition_share: 0.1}

arm_defaults:
  pairs: {strategy: single, metrics: [nv_cer]}
  min_sets: 1000  # ours
  loss: {dpo_weight: 1, ce_weight: 0, beta: 0.1, ce_reduction: token_mean}  # beta, reduction ours
  # The paper accumulates 40 batches of 1,000 frames. That this is 64 pairs is our estimate.
  schedule: {epochs: 1, learning_rate: 1.0e-6, batch_size: 64, decay: none}

arms:
  gt_dpo: {pairs: {chosen: recording}}
  gt_dpo_sft: {pairs: {chosen: recording}, loss: &with_sft {ce_weight: 0.2}}
  hybrid_dpo: {pairs: {chosen: hybrid}}
  hybrid_dpo_sft: {pairs: {chosen: hybrid}, loss: *with_sft}
  no_nv_dpo: {pairs: {rejected: untagged}}
  no_nv_dpo_sft: {pairs: {rejected: untagged}, loss: *with_sft}
  syn_dpo: &syn_dpo {schedule: {epochs: 3}, reported: 1}
  syn_dpo_sft: {schedule: {epochs: 3}, reported: 1, loss: *with_sft}
  wnv_1: *syn_dpo
  wnv_5: {pairs: {w_nv: 5}}
  wnv_10: {pairs: {w_nv: 10}}
  asr_cer_dpo: &asr_cer {reward: "sensevoice:FunAudioLLM/SenseVoiceSmall", pairs: {metrics: [pinyin_cer]}}
  asr_cer_dpo_sft: {<<: *asr_cer, loss: *with_sft}
  composite_dpo: {pairs: {metrics: [composite], quality: utmos}}
  composite_dpo_sft: {pairs: {metrics: [composite], quality: utmos}, loss: *with_sft}
tables:
  nv_table1:
    arms: [base, gt_dpo, gt_dpo_sft, hybrid_dpo, hybrid_dpo_sft, no_nv_dpo, no_nv_dpo_sft,
           syn_dpo, syn_dpo_sft]
    metrics: [nv_cer, pcer, cer]
    prompts: single_tag
    rule: nv_paper
    paper: nv_table1
  nv_table2:
    arms: [base, syn_dpo, syn_dpo_sft]
    metrics: [nv_cer, pcer, cer]
    prompts: single_tag
    rule: nv_paper
    by_step: true
    paper: nv_table2
  nv_table3:
    arms: [base, sft, wnv_1, wnv_5, wnv_10]
    metrics: [nv_cer, pcer, cer]
    prompts: single_tag
    rule: nv_paper
    scatter: [cer, pcer]
    paper: nv_table3
  nv_table4:
    arms: [base, sft, asr_cer_dpo, syn_dpo, composite_dpo, asr_cer_dpo_sft, syn_dpo_sft,
           composite_dpo_sft]
    metrics: [nv_cer, pcer, cer, utmos, dnsmos, dnsmos_sig, dnsmos_bak, sim]
    prompts: single_tag
    rule: nv_paper
    paper: nv_table4
  nv_table5:
    arms: [base, sft, asr_cer_dpo, syn_dpo, wnv_10, composite_dpo]
    metrics: [nv_cer, pcer, cer, utmos, dnsmos, dnsmos_sig, dnsmos_bak, sim]
    prompts: multi_tag
    rule: nv_paper
    paper: nv_table5

compute:
  worker: {python: CosyVoice/.venv/bin/python, checkout: CosyVoice}
  sampling_batch: 128
  resume_seconds: 900
