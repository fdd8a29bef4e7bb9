extends: grid_inpaint
about:
  summary: Ablation of grid_inpaint without the motion loss
  label: Grid inpainting w/o motion loss
  variant_of: grid_inpaint
  tables: [losses]
  figures: [motion_loss]
# The flow network stays, so that reports can show the flow of this model's output too.
losses: {flow_feature: 0}
