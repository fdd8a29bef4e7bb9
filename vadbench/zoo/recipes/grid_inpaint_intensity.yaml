extends: grid_inpaint
about:
  summary: Ablation of grid_inpaint with the intensity loss alone
  label: Grid inpainting, intensity loss only
motion: none
losses: [intensity]
