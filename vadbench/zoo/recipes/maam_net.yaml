about:
  summary: Reconstructs a frame and guesses its flow from one memory, scored by the worst patch (after MAAM-Net)
  label: MAAM-Net
  family: recon
  fidelity: approximate
method: reconstruction_with_motion
motion: flownet_lite
memory: {type: memae, items: 2000, shrink: 0.0005, entropy: 0.0003}
fusion: concat
scorer: {type: pyramid_psnr, windows: [0.125]}
losses:
  intensity: 1
  motion_prediction: {weight: 2, error: absolute}
  compactness: 0.001
train: {lr: 5e-5, batch: 18, epochs: 60}
profiles:
  cpu: {preset: cpu_training, memory: {items: 200, shrink: 0.005}, train: {steps: 2000, lr: 1e-3}}
  smoke: {preset: smoke_training, memory: {items: 20, shrink: 0.05}}
