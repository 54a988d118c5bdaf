# MPO (arXiv 2509.00685) at the paper's size. It has never been run: it needs GPUs and your data.
# "Ours" marks a value that the paper, as far as we know it, does not give.
data:
  # The paper pretrains on 160,000 hours, fine-tunes on 2,000 and prefers on 100 of Mandarin.
  # Here `train` serves both supervised phases.
  manifest: data/manifest.jsonl
  shard_size: 1000  # ours

codec:  # the paper's single-codebook codec is not released; `load` takes one of your own
  codes: 8192
  max_clips: 20000  # ours, like the rest of this section
  refiner: {layers: 8, width: 512}
  schedule: {steps: 50000, learning_rate: 5.0e-4, batch_size: 32, warmup_steps: 500}

model:
  shape: {layers: 24, heads: 16, width: 1024, mlp_width: 4096, text_tokens: 32000}  # last two ours
  voice_prompts: true
  precision: bfloat16  # ours
  shifts: 1
  pretrain:  # schedule ours
    schedule: {steps: 400000, learning_rate: 3.0e-4, batch_size: 256, warmup_steps: 4000, weight_decay: 0.1}
  sft:  # schedule ours
    schedule: {steps: 20000, learning_rate: 2.0e-5, batch_size: 128, warmup_steps: 200}

preference_hours: 100

scoring:
  reward: paraformer:funasr/paraformer-zh
  judge: paraformer:funasr/paraformer-zh
  speaker: wavlm_large:pretrained/wavlm_large_finetune.pth  # from seed-tts-eval
  pitch: harvest

candidates: {candidates: 10, temperature: 1.2, top_k: 50, max_tokens: 750}  # all but the 10 ours

evaluation:
  sampling: {temperature: 0.8, top_k: 50, max_tokens: 750}  # ours

arm_defaults:
  pairs:
    gate: 0.0
    margins: {sim: 0.1, f0_rmse: 0.1}
  min_sets: 1000  # ours
  loss: {dpo_weight: 10, ce_weight: 1, beta: 0.1, ce_reduction: sum}  # beta and reduction ours
  schedule: {steps: 20000, learning_rate: 1.0e-6, batch_size: 8, decay: none}  # batch, decay ours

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
  with_ce:  # that Table 1 uses CER pairs is our inference
    pairs: {strategy: single, metrics: [cer]}
  without_ce:
    pairs: {strategy: single, metrics: [cer]}
    loss: {ce_weight: 0}
    schedule: {steps: 15000}
    checkpoints: [5000, 10000]

tables:
  table1:
    arms: [sft, without_ce, with_ce]
    metrics: [cer]
    by_step: true
    paper: mpo_table1
  table2:
    arms: [sft, cer_only, sim_only, prosody_only, combined, mpo]
    metrics: [cer, sim, f0_rmse]
    paper: mpo_table2

compute: {sampling_batch: 64, resume_seconds: 900}
