# Method 1 with structured proxies and the loss on patch vectors. This is the default.
tuples:
  local: true
proxies: true
learners: false
dense_sampling: false
