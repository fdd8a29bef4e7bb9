about:
  summary: Control that counts the objects in a frame
  label: Number of boxes
  family: control
  fidelity: control
method: box_count
frames: {height: 240, width: 360, colour: false}
scoring: {batch: 16}
native: {normalize: none, smooth: 7}
profiles:
  smoke:
    frames: {height: 96, width: 128}
