extends: lntra
about:
  summary: lntra with a pasted patch as the pseudo-anomaly
  label: LNTRA (patch)
  fidelity: approximate
pseudo_anomaly: {type: patch, probability: 0.2, form: restore}
