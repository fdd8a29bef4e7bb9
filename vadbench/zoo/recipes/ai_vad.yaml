about:
  summary: Each object's flow, pose and pretrained embedding, against densities of normal (Reiss and Hoshen)
  label: AI-VAD
  family: object
  fidelity: approximate
  developed_on: [ped2]
method: {type: object_density, high: 0.999, compress: false, worst: per_cue}
frames: {height: 240, width: 360, colour: true}
motion: {type: dis_flow, patch: 8, stride: 4}
object_features: [flow, pose, embedding]
densities:
  mixture: {features: [flow]}
  neighbours: {}
scoring: {batch: 16}
native: {normalize: none, smooth: 3}
datasets:
  ped2:
    object_features: {flow: {directions: 1}}
    densities: {mixture: {components: 2}}
  sht:
    object_features: {flow: {per_height: true}, embedding: none}
    native: {smooth: 7}
profiles:
  cpu:
    train: {max_frames: 20000}
  smoke:
    frames: {height: 96, width: 128}
    train: {max_frames: 200}
