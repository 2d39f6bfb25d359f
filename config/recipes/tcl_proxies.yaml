# Method 1 with structured proxies.
tuples:
  local: true
proxies: true
learners: false
dense_sampling: false
