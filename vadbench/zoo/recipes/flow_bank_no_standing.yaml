extends: flow_bank
about:
  summary: Ablation of flow_bank without its standing cue
  label: Flow bank w/o standing
features: {standing: none}
