"""Bags, videos and photo folders as streams of frames with poses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from metricloc.sources.frame import Frame, Source

if TYPE_CHECKING:
    from metricloc.sources.opening import open_source

__all__ = ["Frame", "Source", "open_source"]


def __getattr__(name: str) -> Any:
    # The node imports this package for its decoder, and should not pay for the file readers.
    if name == "open_source":
        from metricloc.sources.opening import open_source

        return open_source
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
