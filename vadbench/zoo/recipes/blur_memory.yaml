about:
  summary: Predicts a clean frame from four blurred ones, with a motion-guided memory (Lyu et al.)
  label: Blur-memory (fore-based)
  family: ours
  fidelity: departs
method: {type: prediction, frames: 4}
pseudo_anomaly: {type: gaussian_blur, kernel: 3, sigma: 5}
motion: foreground
network: unet
skip: {type: mrca, kernels: [[1, 3], [3, 5], [5, 7]]}
memory: {type: motion_guided, items: 10}
fusion: amfm
scorer: pyramid_psnr
losses: {intensity: 1, gradient: 1, similarity: 1, motion: 1, compactness: 1}
train: {lr: 2e-4, schedule: cosine_by_epoch, batch: 1, epochs: 60}
native: {skip_first: 4, smooth: 10, border: mirror}
datasets:
  avenue:
    pseudo_anomaly: {sigma: 10}
    skip: {kernels: [[3, 3], [3, 5], [3, 7]]}
    train: {batch: 3, epochs: 50}
  sht:
    skip: {kernels: [[3, 3], [3, 5], [3, 7]]}
    train: {batch: 3, epochs: 20}
profiles:
  cpu: {preset: cpu_training}
  smoke: {preset: smoke_training}
