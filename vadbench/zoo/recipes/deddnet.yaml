about:
  summary: Predicts a frame from its past and from its future, scored by the error pyramid (after Zhong et al.)
  label: DEDDnet
  family: pred
  fidelity: approximate
method: {type: bidirectional, frames: 4}
scorer: pyramid_psnr
losses: {intensity: 1, gradient: 1}
train: {lr: 2e-4, schedule: cosine_by_epoch, batch: 4, epochs: 60}
native: {skip_first: 4, skip_last: 4}
profiles:
  cpu: {preset: cpu_training}
  smoke: {preset: smoke_training}
