about:
  summary: Control that predicts each frame by the one before it
  label: Copy last frame
  family: control
  fidelity: control
method: copy_last
# The frames, scorer and post-processing of blur_memory, so that only the prediction differs.
scorer: pyramid_psnr
native: {skip_first: 4, smooth: 10, border: mirror}
profiles:
  cpu: {preset: cpu}
  smoke: {preset: smoke}
