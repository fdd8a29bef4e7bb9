# Lyu et al.'s Table 4: the ablations.
methods:
  - blur_memory
  - blur_memory_no_memory
  - blur_memory_no_blur
  - blur_memory_no_mrca
  - blur_memory_no_zero
  - blur_memory_no_motion
datasets: [ped2, avenue, sht]
