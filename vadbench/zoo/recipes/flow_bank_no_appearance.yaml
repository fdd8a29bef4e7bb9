extends: flow_bank
about:
  summary: Ablation of flow_bank without its appearance cue
  label: Flow bank w/o appearance
  variant_of: flow_bank
  tables: [cues]
features: {appearance: none}
