extends: pseudobound
about:
  summary: pseudobound with noise as the pseudo-anomaly
  label: PseudoBound (noise)
  variant_of: pseudobound
  fidelity: approximate
pseudo_anomaly: {type: noise, probability: 0.01, form: repel}
profiles:
  cpu: {pseudo_anomaly: {probability: 0.05}}
  smoke: {pseudo_anomaly: {probability: 0.05}}
