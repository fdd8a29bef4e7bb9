extends: blur_memory
about:
  summary: Our blur_memory with a memory that stays in use, and errors weighed against what is usual at their place
  label: Blur-memory plus (ours)
  variant_of: blur_memory
  fidelity: own
  developed_on: [ped2]
memory: {centred: true}
losses: {similarity: {weight: 1, centred: true}}
scorer: place_wise
