# The rows of Lyu et al.'s Table 2 that have a recipe, and the controls.
datasets: [ped2, avenue, sht]
grids:
  - methods: [copy_last, mid_clip, random]
  - methods: [blur_memory, blur_memory_flow, grid_inpaint, flow_bank]
  - methods: [memae, mnad_recon, pseudobound, maam_net]
  - methods: [frame_pred, mnad_pred, vec, ammc_net, dlan_ac, msn_net, deddnet]
  - methods: [blur_memory_vgg]
    datasets: [avenue]
