extends: blur_memory
about:
  summary: Ablation of blur_memory without the zero convolution
  label: Blur-memory w/o Zero
  variant_of: blur_memory
  tables: [4]
method: {zero_convolution: false}
