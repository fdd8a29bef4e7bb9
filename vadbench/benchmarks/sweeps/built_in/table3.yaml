# Lyu et al.'s Table 3: train on ShanghaiTech, test elsewhere.
datasets: [sht]
test_on: [ped2, avenue]
grids:
  - methods: [copy_last, mid_clip, random, blur_memory, blur_memory_flow, zxvad, flow_bank]
  - methods: [mpn]
    shots: [0, 10]
