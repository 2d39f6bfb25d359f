"""From what a user has, to images with positions: one part to train on, one to validate."""
