# Method 1 with structured proxies, randomly weighted learners and densely anchored sampling.
tuples:
  local: true
  patch_weight: 0
proxies: true
learners: true
dense_sampling: true
