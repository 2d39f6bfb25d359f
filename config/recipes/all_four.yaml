# Method 1 with structured proxies, randomly weighted learners and densely anchored sampling.
tuples:
  local: true
proxies: true
learners: true
dense_sampling: true
