extends: flow_bank
about:
  summary: Ablation of flow_bank without its size cue
  label: Flow bank w/o size
features: {size: none}
