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

SWALLOWING = """
import contextlib, signal
from metricloc_ros import entry

def main():
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    signal.raise_signal(signal.SIGINT)
    print("the echo was ignored")
    entry._ECHO_S = 0
    signal.raise_signal(signal.SIGTERM)

entry.run("__main__")
"""


def test_a_signal_still_counts_after_a_library_swallowed_the_first():
    result = subprocess.run(
        [sys.executable, "-c", SWALLOWING], capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stdout) == (130, "the echo was ignored\n")


@pytest.mark.parametrize(("cause", "code"), [("ctrl-c", 130), ("fault", 1)])
def test_an_error_that_hides_ctrl_c_is_taken_for_it(cause, code):
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, cause], capture_output=True, text=True, check=False
    )
    assert (result.returncode, "Traceback" in result.stderr) == (code, cause == "fault")
