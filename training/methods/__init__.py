"""The four learning methods, as parts that `objective` and `loop` compose."""
