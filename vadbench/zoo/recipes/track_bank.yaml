about:
  summary: How each track moves, against a density of normal; needs tracks and no pixels
  label: Track bank
  family: object
  fidelity: own
method: object_density
frames: {height: 240, width: 360, colour: false}
object_features: [velocity]
densities: [mixture]
native: {normalize: none, smooth: 7}
profiles:
  smoke:
    frames: {height: 96, width: 128}
