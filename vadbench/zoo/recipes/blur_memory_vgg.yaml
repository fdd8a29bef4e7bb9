extends: blur_memory
about:
  summary: blur_memory with the foreground seen through VGG16's second ReLU
  label: Blur-memory (fore-based + VGG16)
motion: vgg_foreground
