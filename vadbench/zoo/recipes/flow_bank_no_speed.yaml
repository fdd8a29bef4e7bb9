extends: flow_bank
about:
  summary: Ablation of flow_bank without its speed cue
  label: Flow bank w/o speed
  variant_of: flow_bank
  tables: [cues]
features: {speed: none}
