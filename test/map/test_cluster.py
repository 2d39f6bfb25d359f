import os
import signal
from dataclasses import replace

import pytest
from map.drives import contents, drive

from metricloc import MetriclocError, build_map

distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")


@pytest.fixture(scope="module")
def client():
    loopback = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", **loopback
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_two_workers_of_which_one_dies_give_the_local_map(client, model, tmp_path, encoded):
    source = drive("long", range(200))
    victim = min(client.run(os.getpid).values())

    def frames():
        for number, frame in enumerate(source):
            if number == 112:
                assert any((tmp_path / "spread/.staging").iterdir())
                os.kill(victim, signal.SIGKILL)
            yield frame

    scheduler = client.scheduler.address
    build_map(replace(source, frames=frames), tmp_path / "spread", model=model, scheduler=scheduler)
    assert not encoded and victim not in client.run(os.getpid).values()
    build_map(source, tmp_path / "local", model=model)
    assert contents(tmp_path / "spread") == contents(tmp_path / "local")


def test_a_workers_error_reaches_the_user(client, model, tmp_path):
    with pytest.raises(MetriclocError, match="provider 'abacus'"):
        options = {"provider": "abacus", "scheduler": client.scheduler.address}
        build_map(drive("short", [0]), tmp_path, model=model, **options)
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "metricloc" not in str(plugins)


def test_an_address_that_is_none(model, tmp_path):
    with pytest.raises(MetriclocError, match="no Dask scheduler"):
        build_map(drive("short", [0]), tmp_path, model=model, scheduler="nonsense://127.0.0.1")
