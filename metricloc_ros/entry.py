"""What every executable of the package does around its `main`."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from metricloc.cli.dependencies import explain
from metricloc.errors import MetriclocError
from metricloc.text import printable

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_interrupted = threading.Event()


def run(module: str) -> None:
    """Exit with the code of `module.main()`. A user's mistake is one line, and no traceback."""
    for number in STOP_SIGNALS:  # a shell starts its background jobs with SIGINT ignored
        signal.signal(number, _interrupt)
    try:
        outcome = import_module(module).main()
    except KeyboardInterrupt:
        outcome = 128 + signal.SIGINT
    except ImportError as error:
        outcome = explain(error)
    except (MetriclocError, OSError) as error:
        outcome = printable(str(error))
    _ignore_signals()
    sys.exit(outcome)


@contextmanager
def interruptible() -> Iterator[None]:
    """rclpy turns a Ctrl-C that lands while it converts a message into another error."""
    try:
        yield
    except Exception:
        if _interrupted.is_set():
            raise KeyboardInterrupt from None
        raise


def _interrupt(*_: object) -> None:
    _ignore_signals()
    _interrupted.set()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    """Ctrl-C comes twice: from the terminal, then from `ros2 launch`."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
