methods: [blur_memory]
datasets: [ped2, avenue, sht]
settings:
  memory.items: [10, 50, 100, 500, 1000]
