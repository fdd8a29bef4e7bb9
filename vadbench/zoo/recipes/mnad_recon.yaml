extends: mnad_pred
about:
  summary: Reconstructs one frame, without skips, through MNAD's memory (Park et al.)
  label: MNAD (recon)
  family: recon
method: {type: reconstruction, frames: 1, memory_cue: 0.3}
skip: none
memory: {separateness: 0.01, update_below: 0.015}
losses: {compactness: 0.01}
native: {skip_first: 0}
profiles:
  paper:
    train: {lr: 2e-5}
