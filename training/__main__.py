"""`python -m metricloc_training` and `torchrun -m metricloc_training` are `metricloc train`."""

import sys

from metricloc.cli.main import main

sys.exit(main(["train", *sys.argv[1:]]))
