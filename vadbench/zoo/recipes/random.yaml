about:
  summary: Control that scores at random
  label: Random
  family: control
  fidelity: control
method: random
frames: {height: 32, width: 32, colour: false}
