"""What every executable of the package does around its `main`."""

from __future__ import annotations

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from metricloc.cli.dependencies import explain
from metricloc.errors import MetriclocError
from metricloc.text import printable

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_ECHO_S = 3.0  # Ctrl-C comes twice: from the terminal, then from `ros2 launch`

_interruptions: list[float] = []  # when


def run(module: str) -> None:
    """Exit with the code of `module.main()`. A user's mistake is one line, and no traceback."""
    for number in STOP_SIGNALS:  # a shell starts its background jobs with SIGINT ignored
        signal.signal(number, _interrupt)
    try:
        with interruptible():
            outcome = import_module(module).main()
    except KeyboardInterrupt:
        outcome = 128 + signal.SIGINT
    except ImportError as error:
        outcome = explain(error)
    except (MetriclocError, OSError) as error:
        outcome = printable(str(error))
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit(outcome)


@contextmanager
def interruptible() -> Iterator[None]:
    """Compiled code, such as rclpy, turns a Ctrl-C that lands in it into another error."""
    try:
        yield
    except Exception:
        if _interruptions:
            raise KeyboardInterrupt from None
        raise


def _interrupt(*_: object) -> None:
    """A later signal counts again, as a library may have swallowed the first."""
    if not _interruptions or time.monotonic() - _interruptions[-1] > _ECHO_S:
        _interruptions.append(time.monotonic())
        raise KeyboardInterrupt
