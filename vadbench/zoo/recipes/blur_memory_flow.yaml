extends: blur_memory
about:
  summary: blur_memory guided by FlowNet2's flow; without its weights, --set motion=flownet_lite
  label: Blur-memory (flow-based)
motion: flownet2
