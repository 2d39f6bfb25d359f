# Method 1 with structured proxies. This is the default.
tuples:
  local: true
proxies: true
learners: false
dense_sampling: false
