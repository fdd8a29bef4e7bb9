about:
  summary: Predicts the next frame with a memory on each of the three skips (after MSN-net)
  label: MSN-net
  family: pred
  fidelity: approximate
method: {type: prediction, frames: 4, memory_at: skips}
memory: motion_guided
fusion: concat
losses: {intensity: 1, compactness: 0.01}
train: {lr: 2e-4, schedule: cosine_by_epoch, batch: 4, epochs: 60}
native: {skip_first: 4}
profiles:
  cpu: {preset: cpu_training}
  smoke: {preset: smoke_training}
