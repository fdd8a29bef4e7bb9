extends: blur_memory
about:
  summary: Ablation of blur_memory whose decoder takes the appearance features alone
  label: Blur-memory w/o Motion
  variant_of: blur_memory
  tables: [4]
motion: none
memory: none
fusion: read
losses: [intensity, gradient]
