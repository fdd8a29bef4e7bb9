about:
  summary: How each track moves, against a density of normal; needs tracks and no pixels
  label: Track bank
  family: object
  fidelity: own
  developed_on: [avenue, sht]
method: {type: object_density, evidence: [8, 192], hold: 24}
frames: {height: 240, width: 360, colour: false}
object_features: [velocity, shape]
densities: {mixture: {components: 8}}
scoring: {batch: 16}
native: {normalize: none, smooth: 7}
profiles:
  smoke:
    frames: {height: 96, width: 128}
