# The demo: MPO in miniature, for two CPU cores. Every key is described in docs/configuration.md.
seed: 0

data:
  manifest: null  # your own JSON Lines manifest; while it is null, the demo corpus is generated
  shares: {train: 0.5, preference: 0.3, dev: 0.05, test: 0.15}  # of a manifest's rows
  demo:
    voices: &voices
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
  pitch: autocorrelation
  precision: bfloat16  # where the processor has it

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
    seeds: 3
  sim_only:
    pairs: {strategy: single, metrics: [sim]}
    seeds: 3
  prosody_only:
    pairs: {strategy: single, metrics: [f0_rmse]}
    seeds: 3
  combined:
    pairs: {strategy: combined}
    seeds: 3
  mpo:
    pairs: {strategy: mpo}
    seeds: 3
  with_ce:
    pairs: {strategy: single, metrics: [cer]}
    schedule: {steps: 600, decay: none}
    checkpoints: [100, 300]
  without_ce:
    pairs: {strategy: single, metrics: [cer]}
    schedule: {steps: 600, decay: none}
    checkpoints: [100, 300]
    loss: {ce_weight: 0}
  pareto: {pairs: {strategy: pareto}}
  best_only: {loss: {dpo_weight: 0}, seeds: 3}  # cross-entropy on MPO's preferred candidates
  weight_100: {loss: {dpo_weight: 100}}
  beta_01: {loss: {beta: 0.1}}
  beta_1: {loss: {beta: 1.0}}
  margins_0: {pairs: {margins: {sim: 0, f0_rmse: 0}}}
  margins_01: {pairs: {margins: {sim: 0.1, f0_rmse: 0.1}}}
  k_2: {candidates: 2}
  k_4: {candidates: 4}
  round_1: {}  # the same run as the first seed of `mpo`
  round_2: {start: round_1, candidates: 5}
  round_3: {start: round_2, candidates: 5}
  # These four have MPO's sets and CE term, and weights that give about its first gradient.
  ipo: {loss: {objective: ipo, dpo_weight: 500, ce_weight: 1, beta: 5}, seeds: 3}
  simpo: {loss: {objective: simpo, dpo_weight: 20, ce_weight: 1, beta: 10}, seeds: 3}
  kto: {loss: {objective: kto, dpo_weight: 40, ce_weight: 1, beta: 0.3}, seeds: 3}
  rpo: {loss: {objective: rpo, dpo_weight: 10, ce_weight: 1, beta: 0.3}, seeds: 3}
  speechalign_1: &speechalign  # its two rounds share MPO's prompts and steps between them
    pairs: {strategy: single, metrics: [cer], chosen: recording}
    shards: 6
    schedule: {steps: 150}
    seeds: 3
  speechalign: {<<: *speechalign, start: speechalign_1, shards: 5}
  grpo:
    loss: {objective: grpo}
    rewards: {cer: 1, sim: 0.2, f0_rmse: 0.2}
    schedule: {steps: 275, learning_rate: 3.0e-4, batch_size: 8}  # as many candidates as the pool
    seeds: 3

tables:
  table1:
    arms: [sft, without_ce, with_ce]
    metrics: [cer]
    by_step: true
    paper: mpo_table1
  table2:
    arms: [sft, cer_only, sim_only, prosody_only, combined, mpo]
    metrics: [cer, wer, sim, f0_rmse]
    contrasts: [[mpo, cer_only], [mpo, combined]]
    paper: mpo_table2
  sensitivity:
    arms: [sft, mpo, pareto, best_only, weight_100, beta_01, beta_1, margins_0, margins_01, k_2, k_4]
    metrics: [cer, sim, f0_rmse]
    split: dev  # so that it may guide your tuning
    sweeps:
      DPO weight: {best_only: 0, mpo: 10, weight_100: 100}
      Beta: {beta_01: 0.1, mpo: 0.3, beta_1: 1}
      Margins: {margins_0: 0, mpo: 0.05, margins_01: 0.1}
      Candidates: {k_2: 2, k_4: 4, mpo: 10}
  rounds:
    arms: [sft, round_1, round_2, round_3]
    metrics: [cer, sim, f0_rmse]
    sweeps:
      Round: {sft: 0, round_1: 1, round_2: 2, round_3: 3}
  objectives:
    arms: [sft, mpo, best_only, ipo, simpo, kto, rpo, speechalign, grpo, resynthesis]
    metrics: [cer, sim, f0_rmse]
    contrasts: [[grpo, mpo], [mpo, best_only]]
    cost: true

studies:
  nv:  # the non-verbal paper, on the same voices with synthetic sounds between their phrases
    data:
      manifest: null  # your own tagged manifest
      demo:
        voices: *voices
        sentences: {train: 1000, preference: 2000, dev: 3000, test: 9000}
        tags:
          {breathing: 48, laughter: 20, uhm: 12, sigh: 8, cough: 5, question-en: 3.5, crying: 2, shh: 1.5}
      shard_size: 250
    base:
      splits: [train, preference]
      code_noise: 0.25
      schedule: {steps: 2000, learning_rate: 2.0e-3, warmup_steps: 20, weight_decay: 0.1}
    preference_hours: 1.0
    judge_recogniser:  # other recordings, shape and seed than the one that rewards
      splits: [preference]
      shape: {layers: 6, width: 144}
      schedule: {steps: 1400, learning_rate: 3.0e-3, warmup_steps: 40, weight_decay: 0.1}
    scoring: {tag_judge: trained_judge, precision: float32}
    candidates:
      {candidates: 8, temperature: 0.8, top_k: 30, top_p: 0.9, max_tokens: 180,
       repetition_window: 10, repetition_share: 0.6}
    evaluation:
      sampling: {temperature: 0.3, max_tokens: 180}  # the best for the base model
    arm_defaults:
      pairs:
        strategy: single
        metrics: [nv_cer]
        margins: {nv_cer: 0.25, pinyin_cer: 0.25, composite: 0.25}  # the paper has none
      min_sets: 100
      loss: {dpo_weight: 1, ce_weight: 0, beta: 1.0}
      schedule: {epochs: 2, learning_rate: 1.0e-4, batch_size: 8, warmup_steps: 10, decay: none}
    arms:
      gt_dpo: {pairs: {chosen: recording}}
      gt_dpo_sft: {pairs: {chosen: recording}, loss: &with_sft {ce_weight: 0.2}}
      hybrid_dpo: {pairs: {chosen: hybrid}}
      hybrid_dpo_sft: {pairs: {chosen: hybrid}, loss: *with_sft}
      no_nv_dpo: {pairs: {rejected: untagged}}
      no_nv_dpo_sft: {pairs: {rejected: untagged}, loss: *with_sft}
      syn_dpo: &syn_dpo {schedule: {epochs: 3}, reported: 2}
      syn_dpo_sft: {schedule: {epochs: 3}, reported: 2, loss: *with_sft}
      wnv_1: *syn_dpo
      wnv_5: {pairs: {w_nv: 5}}
      wnv_10: {pairs: {w_nv: 10}}
      asr_cer_dpo: {pairs: {metrics: [pinyin_cer]}}
      asr_cer_dpo_sft: {pairs: {metrics: [pinyin_cer]}, loss: *with_sft}
      composite_dpo: {pairs: {metrics: [composite], quality: dnsmos}}  # the paper has UTMOS
      composite_dpo_sft: {pairs: {metrics: [composite], quality: dnsmos}, loss: *with_sft}
    tables:
      nv_table1:
        arms: [base, gt_dpo, gt_dpo_sft, hybrid_dpo, hybrid_dpo_sft, no_nv_dpo, no_nv_dpo_sft,
               syn_dpo, syn_dpo_sft]
        metrics: [nv_cer, pcer, cer]
        # Tag errors are rare and cheap to find; the pretrained judge of words is slow.
        shards: &shards {nv_cer: 1, pcer: 6, cer: 1}
        prompts: single_tag
        rule: nv_paper
        paper: nv_table1
      nv_table2:
        arms: [base, syn_dpo, syn_dpo_sft]
        metrics: [nv_cer, pcer, cer]
        shards: *shards
        prompts: single_tag
        rule: nv_paper
        by_step: true
        paper: nv_table2
      nv_table3:
        arms: [base, sft, wnv_1, wnv_5, wnv_10]
        metrics: [nv_cer, pcer, cer]
        shards: {nv_cer: 2, cer: 2}
        prompts: single_tag
        rule: nv_paper
        scatter: [cer, pcer]
        paper: nv_table3
      nv_table4:
        arms: [base, sft, asr_cer_dpo, syn_dpo, composite_dpo, asr_cer_dpo_sft, syn_dpo_sft,
               composite_dpo_sft]
        metrics: [nv_cer, pcer, cer, dnsmos, sim]
        shards: &with_voice {<<: *shards, dnsmos: 1, sim: 1}
        prompts: single_tag
        rule: nv_paper
        paper: nv_table4
      nv_table5:
        arms: [base, sft, asr_cer_dpo, syn_dpo, wnv_10, composite_dpo]
        metrics: [nv_cer, pcer, cer, dnsmos, sim]
        shards: *with_voice
        prompts: multi_tag
        rule: nv_paper
        paper: nv_table5
