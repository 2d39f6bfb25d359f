# Method 1 with densely anchored sampling.
dense_sampling: true
