# Method 1 with densely anchored sampling.
tuples:
  local: true
  patch_weight: 0
proxies: false
learners: false
dense_sampling: true
