# Method 1 with randomly weighted learners as the global head.
tuples:
  local: true
  patch_weight: 0
proxies: false
learners: true
dense_sampling: false
