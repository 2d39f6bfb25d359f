# The baseline of method 1: the class token alone picks the positive, and alone is in the loss.
tuples:
  local: false
  patch_weight: 0
proxies: false
learners: false
dense_sampling: false
