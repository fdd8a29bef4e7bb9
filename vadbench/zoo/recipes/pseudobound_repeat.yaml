extends: pseudobound
about:
  summary: pseudobound with repeated frames as the pseudo-anomaly
  label: PseudoBound (repeat)
  variant_of: pseudobound
  fidelity: approximate
pseudo_anomaly: {type: repeat_frames, probability: 0.01, form: repel}
profiles:
  cpu: {pseudo_anomaly: {probability: 0.05}}
  smoke: {pseudo_anomaly: {probability: 0.05}}
