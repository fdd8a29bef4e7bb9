extends: flow_bank
about:
  summary: Ablation of flow_bank without its direction cue
  label: Flow bank w/o direction
  variant_of: flow_bank
  tables: [cues]
features: {direction: none}
