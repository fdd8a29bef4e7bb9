extends: blur_memory
about:
  summary: Ablation of blur_memory with clean input
  label: Blur-memory w/o Blur
pseudo_anomaly: none
