about:
  summary: Inpaints three frames under multi-scale grid masks, with a motion loss on flow features (Tan and He)
  label: Grid inpainting
  family: recon
  fidelity: approximate
  developed_on: [ped2]
method: {type: reconstruction, frames: 3, motion_encoder: false}
pseudo_anomaly: {type: grid_mask, cells: [8, 16], passes: 3, staggered: true}
motion: flownet_lite
network:
  type: unet
  width: 32
  levels: 5
  down: stride
  bare_bottleneck: false
  entry_block: false
  up_kernel: 4
  up_activation: false
scorer: psnr
losses: {intensity: 1, gradient: 1, flow_feature: 1}
train: {lr: 1e-4, weight_decay: 1e-5, batch: 4, epochs: 60}
native: {smooth: 10, border: mirror}
profiles:
  cpu:
    preset: cpu_training
    network: {width: 8}
    pseudo_anomaly: {at_test: mixed}
    train: {steps: 2000, batch: 3}
  smoke:
    preset: smoke_training
    network: {width: 4}
    pseudo_anomaly: {cells: [2, 4]}
