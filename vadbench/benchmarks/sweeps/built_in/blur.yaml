methods: [blur_memory]
datasets: [ped2, avenue, sht]
settings:
  pseudo_anomaly.kernel: [3, 5, 7]
  pseudo_anomaly.sigma: [5, 10]
