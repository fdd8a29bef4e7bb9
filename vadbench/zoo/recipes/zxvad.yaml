about:
  summary: Predicts the next frame against a classifier of pasted objects, for zero-shot use (after Aich et al.)
  label: zxVAD
  family: pred
  fidelity: approximate
method: {type: prediction, frames: 4}
# The pseudo-anomalies go to the classifier alone, never into the predictor.
pseudo_anomaly: {type: object_paste, probability: 0}
memory: memae
fusion: concat
losses: {intensity: 1, gradient: 1, adversarial: 0.05, normalcy: 0.05}
train: {lr: 2e-4, schedule: cosine_by_epoch, batch: 4, epochs: 60}
native: {skip_first: 4}
profiles:
  cpu: {preset: cpu_training}
  smoke: {preset: smoke_training}
