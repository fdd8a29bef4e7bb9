about:
  summary: Predicts the next frame with prototypes aggregated from each input (after Yang et al.)
  label: DLAN-AC
  family: pred
  fidelity: approximate
method: {type: prediction, frames: 4}
memory: dlan
fusion: concat
losses: {intensity: 1, compactness: 0.01}
train: {lr: 1e-4, batch: 8, epochs: 300}
native: {skip_first: 4}
profiles:
  cpu: {preset: cpu_training}
  smoke: {preset: smoke_training}
