extends: pseudobound
about:
  summary: pseudobound with a pasted patch as the pseudo-anomaly
  label: PseudoBound (patch)
  variant_of: pseudobound
  fidelity: approximate
pseudo_anomaly: {type: patch, probability: 0.01, form: repel}
profiles:
  cpu: {pseudo_anomaly: {probability: 0.05}}
  smoke: {pseudo_anomaly: {probability: 0.05}}
