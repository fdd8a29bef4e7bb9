extends: blur_memory
about:
  summary: Ablation of blur_memory with plain skips
  label: Blur-memory w/o MRCA
  variant_of: blur_memory
  tables: [4]
skip: identity
