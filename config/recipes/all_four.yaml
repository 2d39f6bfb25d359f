# Method 1 with structured proxies, randomly weighted learners and densely anchored sampling.
proxies: true
learners: true
dense_sampling: true
