# What a recipe's `cpu` and `smoke` profiles start from. Parts bring their own narrower sizes.
# A preset named after a profile suits any method; those ending in `_training` add a gradient schedule.
cpu:
  frames: &cpu_frames {colour: false}
  datasets:
    synthetic:
      frames: &synthetic_frames {height: 96, width: 128, colour: true}
smoke:
  frames: &smoke_frames {height: 48, width: 64}
cpu_training:
  about: {developed_on: [ped2]}
  frames: *cpu_frames
  train: {steps: 3000, batch: 6, crop: 64, lr: 5e-3, beta2: 0.99, warmup: 50, freeze_norm_at: 0.3, schedule: cosine, max_frames: 4000}
  datasets:
    synthetic:
      frames: *synthetic_frames
      train: {steps: 400}
smoke_training:
  frames: *smoke_frames
  train: {steps: 60, batch: 4, crop: 32, lr: 1e-2, beta2: 0.99, warmup: 5, schedule: cosine, max_frames: 800}
