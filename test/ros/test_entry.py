import subprocess
import sys

import pytest

PROGRAM = """
import signal, sys
from metricloc_ros.entry import interruptible, run

def main():
    with interruptible():
        try:
            if sys.argv[1] == "ctrl-c":
                signal.raise_signal(signal.SIGINT)
        finally:
            raise RuntimeError("unable to convert")

run("__main__")
"""


@pytest.mark.parametrize(("cause", "code"), [("ctrl-c", 130), ("fault", 1)])
def test_an_error_that_hides_ctrl_c_is_taken_for_it(cause, code):
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, cause], capture_output=True, text=True, check=False
    )
    assert (result.returncode, "Traceback" in result.stderr) == (code, cause == "fault")
