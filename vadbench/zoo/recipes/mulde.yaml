extends: ai_vad
about:
  summary: AI-VAD's features under densities that are learned by denoising score matching (Micorek et al.)
  label: MULDE
method: {compress: true}
densities: [mulde]
