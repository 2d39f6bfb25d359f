"""A small synthetic site, two drives through it, and the demo that localises one in the other."""
