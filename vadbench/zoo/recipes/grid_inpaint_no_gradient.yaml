extends: grid_inpaint
about:
  summary: Ablation of grid_inpaint without the gradient loss
  label: Grid inpainting w/o gradient loss
  variant_of: grid_inpaint
  tables: [losses]
losses: {gradient: none}
