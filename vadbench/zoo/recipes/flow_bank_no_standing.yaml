extends: flow_bank
about:
  summary: Ablation of flow_bank without its standing cue
  label: Flow bank w/o standing
  variant_of: flow_bank
  tables: [cues]
features: {standing: none}
