extends: pseudobound
about:
  summary: A 3D autoencoder trained to turn sequences with skipped frames into normal ones (Astrid et al.)
  label: LNTRA (skip frames)
pseudo_anomaly: {probability: 0.2, form: restore}
