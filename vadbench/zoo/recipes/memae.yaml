about:
  summary: A 3D autoencoder that reconstructs 16 frames from a sparse memory (Gong et al.)
  label: MemAE
  family: recon
  fidelity: exact
method: {type: reconstruction, frames: 16, score_all_frames: true}
frames: {colour: false}
network: {type: autoencoder_3d, tanh: false, init_std: 0.02}
skip: none
memory: memae
scorer: mae
losses: {intensity: 1}
train: {lr: 1e-4, batch: 10, epochs: 100}
native: {skip_first: 8, skip_last: 7}
profiles:
  cpu:
    preset: cpu_training
    frames: {height: 128, width: 128}
    # Whole frames, so that it can learn the background. At a higher rate every read collapses onto one item.
    train: {steps: 1500, batch: 1, crop: null, lr: 5e-4}
  smoke:
    preset: smoke_training
    method: {frames: 8}
    native: {skip_first: 4, skip_last: 3}
