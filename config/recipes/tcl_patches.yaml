# Method 1 with the loss on patch vectors. This is the default.
tuples:
  local: true
proxies: false
learners: false
dense_sampling: false
