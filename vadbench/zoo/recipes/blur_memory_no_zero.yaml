extends: blur_memory
about:
  summary: Ablation of blur_memory without the zero convolution
  label: Blur-memory w/o Zero
method: {zero_convolution: false}
