# Method 1 with structured proxies.
tuples:
  local: true
  patch_weight: 0
proxies: true
learners: false
dense_sampling: false
