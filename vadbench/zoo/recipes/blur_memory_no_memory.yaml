extends: blur_memory
about:
  summary: Ablation of blur_memory whose read is the query
  label: Blur-memory w/o Memory
memory: none
losses: {compactness: none}
