import onnx

from metricloc.model.weights import load_model


def test_an_exported_folder_is_the_same_model(cli, refused, tmp_path):
    assert cli("model", "export", "deit_tiny", "-o", tmp_path / "model").code == 0
    assert load_model(tmp_path / "model").identity == load_model("deit_tiny").identity
    assert "exists" in refused("model", "export", "deit_tiny", "-o", tmp_path / "model")


def test_onnx_export(cli, refused, tmp_path):
    target = tmp_path / "tiny.onnx"
    assert cli("model", "export", "deit_tiny", "-o", target).code == 0
    onnx.checker.check_model(target)
    assert "exists" in refused("model", "export", "deit_tiny", "-o", target)
    assert list(tmp_path.iterdir()) == [target]


def test_an_unknown_model_gets_the_known_ones(refused, tmp_path):
    assert "dinov2_small" in refused("model", "export", "dino", "-o", tmp_path / "model")
