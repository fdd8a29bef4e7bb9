extends: blur_memory
about:
  summary: Ablation of blur_memory whose decoder takes the appearance features alone
  label: Blur-memory w/o Motion
motion: none
memory: none
fusion: read
losses: [intensity, gradient]
