"""From candidates to an answer: evidence, the sequence filter, the verdict and the pose."""
