extends: flow_bank
about:
  summary: Ablation of flow_bank without its direction cue
  label: Flow bank w/o direction
features: {direction: none}
