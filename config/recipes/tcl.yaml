# Method 1: tightly coupled triplets. Settings that a recipe leaves out keep their defaults.
tuples:
  local: true
  patch_weight: 0
proxies: false
learners: false
dense_sampling: false
