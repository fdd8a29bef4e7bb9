extends: pseudobound
about:
  summary: pseudobound with two sequences averaged as the pseudo-anomaly
  label: PseudoBound (fusion)
  variant_of: pseudobound
  fidelity: approximate
pseudo_anomaly: {type: fusion, probability: 0.01, form: repel}
profiles:
  cpu: {pseudo_anomaly: {probability: 0.05}}
  smoke: {pseudo_anomaly: {probability: 0.05}}
