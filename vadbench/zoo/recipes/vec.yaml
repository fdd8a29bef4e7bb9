about:
  summary: Completes each moving object's patches and flow over five frames, with ten small U-Nets (Yu et al.)
  label: VEC
  family: pred
  fidelity: approximate
method: {type: object_cloze, frames: 5, patch: 32, objects_per_step: 128}
motion: dis_flow
network:
  type: unet
  width: 32
  bare_bottleneck: false
  entry_block: false
  up_activation: false
  head_kernel_1x1: true
  tanh: false
scorer: mse
losses: {intensity: 1, motion_prediction: 1}
train: {lr: 1e-3, eps: 1e-7, batch: 12, epochs: 10}
native: {normalize: none}
profiles:
  cpu:
    preset: cpu_training
    method: {patch: 16, objects_per_step: 32}
    motion: {finest_scale: 1}
    network: {width: 8, levels: 3}
    train: {steps: 1000, batch: 4, crop: null}
  smoke:
    preset: smoke_training
    method: {frames: 3, patch: 8, objects_per_step: 16}
    network: {width: 4, levels: 2}
    train: {crop: null}
