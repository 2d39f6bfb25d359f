# Method 1 with densely anchored sampling.
tuples:
  local: true
proxies: false
learners: false
dense_sampling: true
