about:
  summary: Speed, direction, size and looks against a bank of normal; seconds on a CPU, no download
  label: Flow bank
  family: feature
  fidelity: own
  developed_on: [ped1, ped2, synthetic]
method: feature_bank
frames: {height: 160, width: 240, colour: false}
motion: {type: dis_flow, patch: 8, stride: 4}
features: {speed: 1, direction: 2, size: 0.5, appearance: 0.5, standing: 0.5}
bank: envelope
scorer: peak
train: {max_frames: 20000, holdout: 0.1}
scoring: {batch: 16}
native: {normalize: none, smooth: 3}
profiles:
  smoke:
    train: {max_frames: 640}
