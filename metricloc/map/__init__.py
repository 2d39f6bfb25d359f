"""Maps: choosing keyframes, encoding them, fitting, and the folder that holds the result."""
