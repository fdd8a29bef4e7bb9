extends: flow_bank
about:
  summary: Ablation of flow_bank without its size cue
  label: Flow bank w/o size
  variant_of: flow_bank
  tables: [cues]
features: {size: none}
