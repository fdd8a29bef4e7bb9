extends: blur_memory
about:
  summary: Ablation of blur_memory whose read is the query
  label: Blur-memory w/o Memory
  variant_of: blur_memory
  tables: [4]
memory: none
losses: {compactness: none}
