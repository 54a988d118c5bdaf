# The demo's graph at a size that runs in about a minute. Its model does not speak.
data:
  demo:
    voices: [en_US-ljspeech-medium, en_US-john-medium]
    sentences: {train: 32, preference: 12, dev: 6, test: 6}
  shard_size: 16

codec:
  codes: 64
  refiner: {layers: 1, width: 32}
  schedule: {steps: 20, learning_rate: 3.0e-3, batch_size: 8}

recogniser:
  shape: {layers: 2, width: 64}
  schedule: {steps: 120, learning_rate: 1.0e-2, batch_size: 8}

model:
  shape: {layers: 2, width: 64, heads: 2, mlp_width: 128}
  pretrain:
    schedule: {steps: 120, learning_rate: 5.0e-3, batch_size: 8}
  sft:
    schedule: {steps: 10, learning_rate: 1.0e-3, batch_size: 8}

scoring:
  reward: trained
  judge: ctc:facebook/wav2vec2-base-960h
  pitch: autocorrelation

candidates: {candidates: 4, top_k: 20, max_tokens: 100}

evaluation:
  split: test
  sampling: {top_k: 20, max_tokens: 100}

arm_defaults:
  pairs:
    gate: 2.0  # open, since no candidate of this model is intelligible
    faults: []  # nor free of them
    margins: {sim: 0.01, f0_rmse: 0.01}
  loss: {dpo_weight: 10, ce_weight: 1, beta: 0.1}
  schedule: {steps: 6, learning_rate: 1.0e-3, batch_size: 4}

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
    checkpoints: [3]
  without_ce:
    pairs: {strategy: single, metrics: [cer]}
    loss: {ce_weight: 0}
    checkpoints: [3]
  pareto: {pairs: {strategy: pareto}}
  best_only: {loss: {dpo_weight: 0}}
  beta_1: {loss: {beta: 1.0}}
  margins_0: {pairs: {margins: {sim: 0, f0_rmse: 0}}}
  k_2: {candidates: 2}
  round_1: {}
  round_2: {start: round_1}
  ipo: {loss: {objective: ipo}}
  simpo: {loss: {objective: simpo}}
  kto: {loss: {objective: kto}}
  rpo: {loss: {objective: rpo}}
  speechalign: {pairs: {strategy: single, metrics: [cer], chosen: recording}}
  grpo: {loss: {objective: grpo}, seeds: 2}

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
  sensitivity:
    arms: [sft, mpo, pareto, best_only, beta_1, margins_0, k_2]
    metrics: [cer, sim, f0_rmse]
    split: dev
    sweeps:
      DPO weight: {best_only: 0, mpo: 10}
      Beta: {mpo: 0.1, beta_1: 1}
      Margins: {margins_0: 0, mpo: 0.01}
      Candidates: {k_2: 2, mpo: 4}
  rounds:
    arms: [sft, round_1, round_2]
    metrics: [cer, sim, f0_rmse]
    sweeps:
      Round: {sft: 0, round_1: 1, round_2: 2}
  objectives:
    arms: [sft, mpo, best_only, ipo, simpo, kto, rpo, speechalign, grpo, resynthesis]
    metrics: [cer, sim, f0_rmse]
    contrasts: [[grpo, mpo]]
    cost: true

studies:
  nv:
    data:
      demo:
        voices: [en_US-ljspeech-medium, en_US-john-medium]
        sentences: {train: 12, preference: 12, dev: 6, test: 6}
        tags: {laughter: 2, cough: 1}
    base:
      splits: [train, preference]
      schedule: {steps: 20, learning_rate: 2.0e-3, batch_size: 8}
    preference_hours: 0.008
    judge_recogniser:
      splits: [preference]
      shape: {layers: 2, width: 48}
      schedule: {steps: 60, learning_rate: 1.0e-2, batch_size: 8}
    scoring: {tag_judge: trained_judge}
    candidates: {top_p: 0.9, repetition_window: 10}
    arm_defaults:
      pairs: {strategy: single, metrics: [nv_cer], faults: []}
      loss: {dpo_weight: 1, ce_weight: 0}
      schedule: {epochs: 1, learning_rate: 1.0e-3, batch_size: 4, decay: none}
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
      asr_cer_dpo: {pairs: {metrics: [pinyin_cer]}}
      asr_cer_dpo_sft: {pairs: {metrics: [pinyin_cer]}, loss: *with_sft}
      composite_dpo: {pairs: {metrics: [composite], quality: dnsmos}}  # the paper has UTMOS
      composite_dpo_sft: {pairs: {metrics: [composite], quality: dnsmos}, loss: *with_sft}
    tables:
      nv_table1:
        arms: [base, gt_dpo, gt_dpo_sft, hybrid_dpo, hybrid_dpo_sft, no_nv_dpo, no_nv_dpo_sft,
               syn_dpo, syn_dpo_sft, recordings]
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
        metrics: [nv_cer, pcer, cer, dnsmos, sim]
        prompts: single_tag
        rule: nv_paper
        paper: nv_table4
      nv_table5:
        arms: [base, sft, asr_cer_dpo, syn_dpo, wnv_10, composite_dpo]
        metrics: [nv_cer, pcer, cer, dnsmos, sim]
        prompts: multi_tag
        rule: nv_paper
        paper: nv_table5
