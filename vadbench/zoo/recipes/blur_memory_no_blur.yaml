extends: blur_memory
about:
  summary: Ablation of blur_memory with clean input
  label: Blur-memory w/o Blur
  variant_of: blur_memory
  tables: [4]
pseudo_anomaly: none
