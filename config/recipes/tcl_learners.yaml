# Method 1 with randomly weighted learners as the global head.
learners: true
