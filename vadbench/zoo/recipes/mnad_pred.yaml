about:
  summary: Predicts the next frame with a memory of prototypes that also updates at test time (Park et al.)
  label: MNAD (pred)
  family: pred
  fidelity: departs
method: {type: prediction, frames: 4, memory_cue: 0.4}
memory: {type: mnad, items: 10, separateness: 0.1, update_below: 0.01}
fusion: concat
losses: {intensity: 1, compactness: 0.1}
train: {lr: 2e-4, schedule: cosine_by_epoch, batch: 4, epochs: 60}
native: {skip_first: 4, per_cue: true}
datasets:
  sht:
    train: {epochs: 10}
profiles:
  cpu: {preset: cpu_training}
  smoke: {preset: smoke_training}
