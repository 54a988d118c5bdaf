# Arms and tables for the toy experiment, with every objective and every source of preferences.
arms:
  mpo: {seeds: 2}
  ipo: {loss: {objective: ipo}}
  simpo: {loss: {objective: simpo}}
  kto: {loss: {objective: kto, ce_weight: 0.1}, lora: {rank: 2}}
  rpo: {loss: {objective: rpo}}
  focused: {start: mpo, focus: 0.5, candidates: 6, seeds: 2}
  grpo:
    loss: {objective: grpo, beta: 0.1, ce_weight: 0.01}
    rewards: {cer: 1, sim: 0.5, f0_rmse: 0.5}
    candidates: 3
    lora: {rank: 2}
  given: {preferences: given.jsonl, loss: {objective: kto}}
tables:
  objectives:
    arms: [sft, mpo, ipo, simpo, kto, rpo, focused, grpo, given, resynthesis]
    metrics: [cer]
    contrasts: [[focused, mpo]]
    cost: true
