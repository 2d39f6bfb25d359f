# Method 1 with randomly weighted learners as the global head.
tuples:
  local: true
proxies: false
learners: true
dense_sampling: false
