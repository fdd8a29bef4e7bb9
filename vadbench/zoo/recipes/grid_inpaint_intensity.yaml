extends: grid_inpaint
about:
  summary: Ablation of grid_inpaint with the intensity loss alone
  label: Grid inpainting, intensity loss only
  variant_of: grid_inpaint
  tables: [losses]
motion: none
losses: [intensity]
