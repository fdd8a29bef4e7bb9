about:
  summary: A 3D autoencoder trained to fail on sequences with skipped frames (Astrid et al.)
  label: PseudoBound
  family: recon
  fidelity: exact
method: {type: reconstruction, frames: 16}
frames: {colour: false}
pseudo_anomaly: {type: skip_frames, probability: 0.01, form: repel}
network: autoencoder_3d
skip: none
losses: {intensity: 1}
train: {lr: 1e-4, batch: 4, epochs: 60}
native: {skip_first: 8, skip_last: 7}
profiles:
  cpu:
    preset: cpu_training
    frames: {height: 128, width: 128}
    train: {steps: 1500, batch: 12, crop: 32}
    # So that the short schedule meets about as many pseudo-anomalies as the long one.
    pseudo_anomaly: {probability: 0.05}
  smoke:
    preset: smoke_training
    method: {frames: 8}
    native: {skip_first: 4, skip_last: 3}
    pseudo_anomaly: {probability: 0.05}
