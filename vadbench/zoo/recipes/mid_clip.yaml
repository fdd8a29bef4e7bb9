about:
  summary: Control that scores the position in the clip and sees no pixel
  label: Middle of the clip
  family: control
  fidelity: control
method: mid_clip
frames: {height: 32, width: 32, colour: false}
