"""Tiny runs of the whole command, on synthetic images."""

import json
import re
import subprocess
import sys

import pytest
from metricloc_training.recipe import load_recipe, write_recipe
from metricloc_training.scoring import verdict
from metricloc_training.trainer import Trainer
from metricloc_training.workspace import Workspace

from metricloc.cli.main import main
from metricloc.errors import MetriclocError


def test_the_options_load_without_torch():
    code = "import sys, metricloc_training.command; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_interrupted_run_resumes_and_ends_in_a_model(
    posed_folder, tiny_recipe, tmp_path, monkeypatch, capsys
):
    passes = [str(posed_folder(tmp_path / name, range(0, 900, 100))) for name in "ab"]
    model, recipe, step = tmp_path / "model", tiny_recipe(), Trainer.step
    write_recipe(recipe, tmp_path / "tiny.yaml")
    command = ["train", *passes, "-o", str(model), "--config", str(tmp_path / "tiny.yaml")]

    def interrupted(trainer, progress):
        if trainer.steps == 3:
            raise KeyboardInterrupt
        return step(trainer, progress)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", interrupted)
        assert main(command) == 130
    assert main([*command, "--seed", "5"]) == 1
    assert "unfinished run whose recipe differs" in capsys.readouterr().err

    assert main([*command, "--max-minutes", "5"]) == 0
    report, log = capsys.readouterr()
    assert "Resuming at step 2" in log
    assert all(word in report for word in ("Before", "After", "Default", "Use the default model"))
    assert {path.name for path in model.iterdir()} == {
        *("model.json", "weights.safetensors", "model.fp32.onnx", "model.int8.onnx"),
        *("recipe.yaml", "logs"),
    }
    card = json.loads((model / "model.json").read_text())["card"]
    assert load_recipe(model / "recipe.yaml") == recipe
    assert [scores["step"] for scores in card["history"]] == [0, 2, 4]
    assert card["data"]["validation_queries"] == 2
    assert card["scores"]["default"]["pipeline_at_1"] == 1
    assert main(command) == 1
    assert "pass --overwrite" in capsys.readouterr().err


def test_data_without_tuples_leaves_nothing_behind(posed_folder, tmp_path, capsys):
    here, there = posed_folder(tmp_path / "a", [0, 50]), posed_folder(tmp_path / "b", [900, 950])
    arguments = [str(here), str(there), "-o", str(tmp_path / "model"), "--backbone", "deit_tiny"]
    assert main(["train", *arguments]) == 1
    assert "no closer than 850.0 m" in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_a_folder_of_other_files_is_never_written_to(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(MetriclocError, match="holds other files"):
        Workspace(tmp_path).check(overwrite=True)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with Workspace(tmp_path) as first, pytest.raises(MetriclocError, match="another run"):
        first.claim({"recipe": 1}, False)
        Workspace(tmp_path).claim({"recipe": 1}, False)


@pytest.mark.parametrize(
    ("trained", "advice"),
    [
        (0.7, "Use the trained"),
        (0.52, "Use the default.*less than"),
        (0.4, "Use the default.*no better"),
    ],
)
def test_the_advice_allows_for_chance(trained, advice):
    scores = {"after": {"pipeline_at_1": trained}, "default": {"pipeline_at_1": 0.5}}
    assert re.match(advice, verdict(scores, 100, "model"))
