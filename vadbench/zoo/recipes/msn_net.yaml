about:
  summary: Predicts the next frame with a memory on each of the three skips (after MSN-net)
  label: MSN-net
  family: pred
  fidelity: approximate
method: {type: prediction, frames: 4, memory_at: skips}
memory: {type: mnad, update_below: 0}
fusion: concat
losses: {intensity: 1, compactness: 0.1}
train: {lr: 2e-4, schedule: cosine_by_epoch, batch: 4, epochs: 60}
native: {skip_first: 4}
profiles:
  cpu: {preset: cpu_training}
  smoke: {preset: smoke_training}
