about:
  summary: Predicts the next frame with a U-Net, a discriminator and a flow loss (Liu et al.)
  label: Frame-Pred
  family: pred
  fidelity: approximate
method: {type: prediction, frames: 4, motion_encoder: false}
motion: flownet_lite
network: {type: unet, norm: false, bare_bottleneck: false, entry_block: false, up_kernel: 2}
losses: {intensity: 1, gradient: 1, adversarial: 0.05, motion: 2}
train: {lr: 2e-4, schedule: drop, drop_at: 50000, batch: 4, steps: 80000}
native: {skip_first: 4}
datasets:
  ped1:
    losses: {motion: 0.01}
    train: {lr: 1e-4, drop_at: 40000}
  ped2:
    train: {lr: 1e-4, drop_at: 7000}
  avenue:
    losses: {intensity: 0.001}
    train: {drop_at: 100000}
profiles:
  cpu: {preset: cpu_training, train: {lr: 2e-3}}
  smoke: {preset: smoke_training}
