"""Encodes a map's chunks on a Dask cluster. Workers need metricloc, but none of the files."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import cast

import numpy as np
from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError
from numpy.typing import NDArray

from metricloc.errors import MetriclocError
from metricloc.map.staging import CHUNK, Encoded, Submit, encode_chunk
from metricloc.matching.units import Floats
from metricloc.model.encoder import Encoder
from metricloc.model.weights import Model

_CONNECT_S = 10
_LOST = (KilledWorker, CancelledError, CommClosedError, ClosedClientError)
_STARTING = threading.Lock()


@contextmanager
def cluster_workers(
    address: str, model: Model, provider: str, reference: Floats
) -> Iterator[tuple[Submit, int]]:
    """As `local_workers`. Dask gives a lost worker's chunks to the others."""
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MetriclocError(f"{address}: no Dask scheduler answers ({error})") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _CONNECT_S)
        except TimeoutError as error:
            raise MetriclocError(f"{address}: the Dask scheduler has no workers") from error
        name = f"metricloc-{secrets.token_hex(4)}"
        try:
            client.register_plugin(_ModelPlugin(model, provider, reference), name=name)
            # Not through `get_executor`, whose futures wait for ever once the scheduler is gone.
            submit = partial(client.submit, _encode, name, pure=False)
            yield cast(Submit, submit), 2 * sum(client.nthreads().values())
        except ImportError as error:
            raise MetriclocError(f"{address}: the cluster lacks metricloc ({error})") from error
        except _LOST as error:
            raise MetriclocError(
                f"{address}: the cluster lost the work ({type(error).__name__}); "
                f"run the command again to go on"
            ) from error
        finally:
            if client.status == "running":
                with suppress(OSError, KeyError, ValueError):
                    client.unregister_worker_plugin(name)


class _ModelPlugin(WorkerPlugin):
    """Brings the model to every worker once, and to those that join later."""

    def __init__(self, model: Model, provider: str, reference: Floats) -> None:
        self.start = partial(Encoder, model, provider, threads=1, batch=CHUNK, reference=reference)
        self.encoders: dict[int, Encoder] = {}  # by thread


def _encode(name: str, pictures: NDArray[np.uint8]) -> Encoded:
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, _ModelPlugin)
    with _STARTING:
        if threading.get_ident() not in plugin.encoders:
            plugin.encoders[threading.get_ident()] = plugin.start()
    return encode_chunk(plugin.encoders[threading.get_ident()], pictures)
