extends: grid_inpaint
about:
  summary: Ablation of grid_inpaint without the gradient loss
  label: Grid inpainting w/o gradient loss
losses: {gradient: none}
