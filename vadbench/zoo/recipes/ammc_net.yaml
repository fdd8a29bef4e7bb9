about:
  summary: Predicts frame and flow in two streams with codebook memories (Cai et al.)
  label: AMMC-Net
  family: pred
  fidelity: approximate
method: {type: two_stream, frames: 4, memory_cue: 0.04}
motion: flownet_lite
network: {type: unet, bias: false, bare_bottleneck: false, entry_block: false, up_kernel: 2, up_activation: false}
memory: ammc
fusion: add
losses: {intensity: 1, gradient: 1, adversarial: 0.05, motion: 2, motion_prediction: 1, compactness: 1}
train: {lr: 2e-4, schedule: cosine_by_epoch, batch: 4, epochs: 60}
native: {skip_first: 4, per_cue: true, carry: 0.35}
datasets:
  ped2:
    method: {memory_cue: 0.01}
    native: {carry: 0.45}
  sht:
    method: {memory_cue: 0.13}
    native: {carry: 0.4}
profiles:
  cpu: {preset: cpu_training, train: {steps: 2000}}
  smoke: {preset: smoke_training}
