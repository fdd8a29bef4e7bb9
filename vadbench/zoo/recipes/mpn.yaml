about:
  summary: Predicts the next frame with dynamic prototypes, meta-trained to adapt in one step (Lv et al.)
  label: MPN
  family: pred
  fidelity: approximate
method: {type: meta_prediction, frames: 4, memory_cue: 0.3}
network: {type: unet, head_norm: false}
memory: mpn
fusion: add
losses: {intensity: 1, compactness: 1}
train: {lr: 1e-4, batch: 4, epochs: 60}
native: {skip_first: 4, per_cue: true, smooth: 2, truncate: 3.5}
profiles:
  cpu: {preset: cpu_training, train: {steps: 2000, batch: 4}}
  smoke: {preset: smoke_training}
