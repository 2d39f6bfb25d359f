"""A model's weights: fetched from the hub by name, or read from and written to a folder."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, load_file, save

from metricloc.errors import MetriclocError
from metricloc.model.spec import BACKBONES, ModelSpec
from metricloc.paths import expanded

FORMAT = 1
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"

Weights = dict[str, NDArray[np.floating]]


@dataclass
class Model:
    """`weights` has timm's names, with `pos_embed` already at the spec's grid."""

    spec: ModelSpec
    weights: Weights
    card: dict[str, Any] = field(default_factory=dict)  # how it was trained, and its scores

    def __post_init__(self) -> None:
        # Half precision halves every map's copy. Rounding here makes all copies compute alike.
        self.weights = {name: np.asarray(w, np.float16) for name, w in self.weights.items()}

    @property
    def name(self) -> str:
        return self.spec.backbone + (" (trained)" if self.spec.descriptor == "class_token" else "")

    @cached_property
    def identity(self) -> str:
        """A digest of the weights and preprocessing, whatever precision they later run in."""
        digest = hashlib.sha256(json.dumps(asdict(self.spec), sort_keys=True).encode())
        for name in sorted(self.weights):
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(self.weights[name]).data)
        return digest.hexdigest()[:16]

    def save(self, folder: str | Path) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        contiguous = {name: np.ascontiguousarray(w) for name, w in self.weights.items()}
        (folder / WEIGHTS).write_bytes(save(contiguous))
        manifest = {
            "format": FORMAT,
            "identity": self.identity,
            "spec": asdict(self.spec),
            "card": self.card,
        }
        (folder / DESCRIPTION).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def load_model(name_or_folder: str | Path) -> Model:
    """A backbone by name, a saved model, or a folder that holds a backbone's hub files."""
    if isinstance(name_or_folder, str) and name_or_folder in BACKBONES:
        return pretrained_model(ModelSpec(name_or_folder))
    folder = expanded(name_or_folder)
    if not folder.is_dir():
        raise MetriclocError(f"{folder}: not a folder, nor one of {', '.join(BACKBONES)}")
    if not (folder / DESCRIPTION).exists() and (inner := sorted(folder.glob(f"*/{DESCRIPTION}"))):
        raise MetriclocError(f"{folder}: not a model, but it holds one: {inner[0].parent}")
    try:
        if (folder / "model.safetensors").exists():
            return _from_hub_files(folder)
        return saved_model(read_description(folder / DESCRIPTION), (folder / WEIGHTS).read_bytes())
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise MetriclocError(f"{folder}: not a whole model ({error})") from error


def pretrained_model(spec: ModelSpec) -> Model:
    """The hub's weights for a backbone, at any grid."""
    return _pretrained(spec, _download(spec.backbone))


def read_description(file: Path) -> dict[str, Any]:
    description: dict[str, Any] = json.loads(file.read_text(encoding="utf-8-sig"))
    if description["format"] > FORMAT:
        raise MetriclocError(f"{file}: format {description['format']} needs a newer metricloc")
    return description


def saved_model(description: dict[str, Any], weights: bytes) -> Model:
    """From the contents of the two files that `Model.save` writes."""
    model = Model(ModelSpec(**description["spec"]), load(weights), description["card"])
    if model.identity != description["identity"]:
        raise ValueError(f"{WEIGHTS} is not the file that {DESCRIPTION} describes")
    return model


def _from_hub_files(folder: Path) -> Model:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8-sig"))
    for name, backbone in BACKBONES.items():
        if backbone.hub_id.startswith(f"timm/{config['architecture']}."):
            return _pretrained(ModelSpec(name), folder / "model.safetensors")
    raise ValueError(f"{config['architecture']} is not a supported architecture")


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    hub_id = BACKBONES[name].hub_id
    cached = try_to_load_from_cache(hub_id, "model.safetensors")
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(hub_id, "model.safetensors"))
    except Exception as error:  # the hub's HTTP client, and so its errors, vary with its version
        raise MetriclocError(
            f"{name}: cannot fetch {hub_id} from the hub ({type(error).__name__}). The first "
            f"use needs the network; or run `metricloc model export` on a machine that has it, "
            f"and pass that folder as --model"
        ) from error


def _pretrained(spec: ModelSpec, path: Path) -> Model:
    try:
        stored = load_file(path)
    except SafetensorError as error:
        raise MetriclocError(f"{path}: damaged weights ({error}); fetch them again") from error
    weights = {key: w for key, w in stored.items() if not key.startswith(("head.", "mask_"))}
    weights["pos_embed"] = _resize_positions(stored["pos_embed"], spec)
    return Model(spec, weights)


def _resize_positions(positions: NDArray[np.floating], spec: ModelSpec) -> NDArray[np.floating]:
    """(1, 1 + side * side, width) to (1, 1 + rows * cols, width); the class token's stays.

    In float64, so that every machine rounds to the same weights and so to the same identity.
    """
    from scipy.interpolate import CubicSpline

    side = round((positions.shape[1] - 1) ** 0.5)
    grid = positions[0, 1:].reshape(side, side, -1).astype(np.float64)
    for axis, count in enumerate((spec.rows, spec.cols)):
        centres = (np.arange(count) + 0.5) * side / count - 0.5
        grid = CubicSpline(np.arange(side), grid, axis)(centres)
    return np.concatenate([positions[:, :1], grid.reshape(1, spec.rows * spec.cols, -1)], axis=1)
