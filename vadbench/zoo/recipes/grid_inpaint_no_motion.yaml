extends: grid_inpaint
about:
  summary: Ablation of grid_inpaint without the motion loss
  label: Grid inpainting w/o motion loss
motion: none
losses: {flow_feature: none}
