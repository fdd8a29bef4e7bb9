extends: flow_bank
about:
  summary: Ablation of flow_bank with speed and perspective alone
  label: Flow bank, speed only
  variant_of: flow_bank
  tables: [cues]
features: [speed]
