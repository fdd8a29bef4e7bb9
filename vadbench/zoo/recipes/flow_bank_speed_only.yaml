extends: flow_bank
about:
  summary: Ablation of flow_bank with speed and perspective alone
  label: Flow bank, speed only
features: [speed]
