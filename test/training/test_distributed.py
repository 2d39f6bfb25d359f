"""Two DDP processes run the whole command on two synthetic bags, as torchrun would start them."""

import os
import socket
import subprocess
import sys

import pytest
import torch
from metricloc_training.data.layouts import load_data
from metricloc_training.hardware import open_hardware
from metricloc_training.network import Network
from metricloc_training.recipe import write_recipe
from metricloc_training.tokens import Tokens
from metricloc_training.trainer import Trainer, seed_torch

from metricloc import add_recordings, build_map
from metricloc.errors import MetriclocError
from metricloc.model.weights import Model, load_model

# The module as it is, but that each process saves its state after each step.
WORKER = """
import runpy, torch
from metricloc_training.trainer import Trainer

def step(self, progress, step=Trainer.step):
    terms = step(self, progress)
    torch.save(self.state_dict(), f"{self.hardware.rank}-{self.steps}.pt")
    return terms

Trainer.step = step
runpy.run_module("metricloc_training", run_name="__main__")
"""


@pytest.fixture(scope="module")
def recipe(tiny_recipe):
    return tiny_recipe(proxies=True, learners=True, dense_sampling=True, margin=0.5, augment=True)


@pytest.fixture(scope="module")
def run(site, recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ddp")
    write_recipe(recipe, folder / "tiny.yaml")
    # Left to itself, torch's store would listen on every interface.
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    store = torch.distributed.TCPStore(
        host, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    environment = os.environ | {
        "MASTER_ADDR": host,
        "MASTER_PORT": str(store.port),
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "GLOO_SOCKET_IFNAME": "lo",
        "WORLD_SIZE": "2",
        "OMP_NUM_THREADS": "1",
    }
    command = [sys.executable, "-c", WORKER, site.map_bag, site.query_bag, "-o", "model"]
    workers = [
        subprocess.Popen(
            [*command, "--config", "tiny.yaml"],
            cwd=folder,
            env=environment | {"RANK": str(rank)},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        reports = [worker.communicate(timeout=300)[0] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert [worker.returncode for worker in workers] == [0, 0]
    assert "After" in reports[0] and "After" not in reports[1]
    return folder


def test_both_end_with_equal_weights_proxies_and_banks(run):
    start, first, second = (torch.load(run / f"{name}.pt") for name in ("0-1", "0-4", "1-4"))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    for name in ("network.vit.norm.weight", "proxies.vectors", "sampler.bank"):
        assert not first["objective"][name].equal(start["objective"][name])


def test_their_step_is_the_one_that_a_single_process_takes(run, site, recipe, tiny_weights):
    seed_torch(recipe.seed)
    network = Network(tiny_weights, recipe)
    data = load_data([site.map_bag, site.query_bag], network.spec, recipe)
    with open_hardware(recipe) as hardware:
        trainer = Trainer(Tokens(data.training, network, hardware), recipe)
    trainer.refresh()
    trainer.step(0.0)
    alone, together = trainer.state_dict(), torch.load(run / "1-1.pt")
    assert alone["objective"]["proxies.images"].equal(together["objective"]["proxies.images"])
    # After one step, Adam's first moment is a tenth of the gradient.
    gradients = [
        torch.cat(
            [moments["exp_avg"].flatten() for moments in state["optimizer"]["state"].values()]
        )
        for state in (alone, together)
    ]
    assert (gradients[0] - gradients[1]).norm() < 0.01 * gradients[0].norm()


def test_a_map_takes_the_model_and_refuses_another(run, site, tmp_path):
    assert build_map([site.map_bag], tmp_path / "map", model=run / "model").places > 10
    other = load_model(run / "model")
    other.weights["norm.bias"] += 0.1
    other = Model(other.spec, other.weights)
    with pytest.raises(MetriclocError, match="model"):
        add_recordings(tmp_path / "map", [site.query_bag], model=other)
