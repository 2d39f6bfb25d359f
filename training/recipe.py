"""A recipe: which methods train the network, and how. Every default is defined here."""

from __future__ import annotations

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from metricloc.errors import MetriclocError
from metricloc.model.spec import BACKBONES, BLOCKS, ModelSpec
from metricloc.paths import expanded

MAX_BYTES = 1_000_000
# DeiT's last blocks serve ImageNet's classes and can go. DINOv2's are where its class token forms.
_DINOV2_DEFAULTS = {"depth": BLOCKS, "trained_blocks": 4, "learning_rate": 2e-4}

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key).lower(), cls.model_fields, 1)
                hint = (
                    f"did you mean {close[0]}?" if close else f"use {', '.join(cls.model_fields)}"
                )
                raise ValueError(f"unknown key {key!r}; {hint}")
            if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float):
                raise ValueError(f"{key}: a number is needed, not {value}")
        return given


class Tuples(_Section):
    """Method 1. With `local` off it is the global-only baseline."""

    local: bool = True
    positives: Count = 5  # M
    negatives: Count = 1  # J, mined from the whole training set
    batch_negatives: Whole = 5  # more of them, from the images that the batch holds anyway
    patch_weight: Weight = 0.3  # of the loss on the patch vectors, which is no part of the paper
    patch_temperature: Positive = 0.02


class Proxies(_Section):
    """Method 2."""

    per_class: Count = 2
    representativeness: Weight = 1.0
    discriminativeness: Weight = 0.5
    iterations: Count = 20
    temperature: Positive = 0.05
    weight: Positive = 0.3


class Learners(_Section):
    """Method 3."""

    count: Annotated[int, Field(ge=2, le=64)] = 4
    spread: Share = 0.5  # weights are uniform in 1 +- spread


class DenseSampling(_Section):
    """Method 4, with its authors' settings."""

    copies: Annotated[int, Field(ge=1, le=7)] = 3  # T
    channels: Annotated[int, Field(ge=1, le=128)] = 4  # K
    bank: Count = 10  # Z
    scale: Weight = 0.01  # r_s
    shift: Weight = 0.01  # r_b


class Goal(_Section):
    """Training ends once both of these Recall@1 are reached."""

    training: Share
    validation: Share


class Recipe(_Section):
    backbone: str = "deit_small"
    depth: Annotated[int, Field(ge=1, le=BLOCKS)] = 10
    trained_blocks: Count = 5
    token_share: Share = 0.3
    appearance_shift: Weight = 0.6
    gem_p: Annotated[float, Field(ge=1, le=6)] = ModelSpec.gem_p

    tuples: Tuples | None = Tuples()
    proxies: Proxies | None = None
    learners: Learners | None = None
    dense_sampling: DenseSampling | None = None
    margin: Positive = 0.1
    positive_radius: Positive | None = None
    negative_radius: Positive | None = None

    batch: Annotated[int, Field(ge=8)] = 48
    learning_rate: Positive = 3e-4
    weight_decay: Weight = 0.01
    epochs: Count = 3
    epoch_steps: Count | None = None
    patience: Count = 4
    goal: Goal | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    augment: bool | Literal["auto"] = "auto"

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_backbone(cls, given: Any) -> Any:
        is_dinov2 = isinstance(given, dict) and str(given.get("backbone")).startswith("dinov2")
        return _DINOV2_DEFAULTS | given if is_dinov2 else given

    @field_validator("tuples", "proxies", "learners", "dense_sampling", mode="before")
    @classmethod
    def _switch(cls, given: Any) -> Any:
        """A bare `proxies:` is YAML's null, yet whoever types it may mean on as well as off."""
        if isinstance(given, dict | _Section):
            return given
        if given in (True, "on", "yes"):
            return {}
        if given in (False, "off", "no"):
            return None
        raise ValueError("write true, false, or the method's settings indented below it")

    @model_validator(mode="after")
    def _has_meaning(self) -> Recipe:
        if self.backbone not in BACKBONES:
            raise ValueError(f"backbone {self.backbone!r} is none of {', '.join(BACKBONES)}")
        if self.trained_blocks > self.depth:
            raise ValueError(
                f"trained_blocks is {self.trained_blocks}, above the depth of {self.depth}"
            )
        if not (self.tuples or self.proxies or self.learners or self.dense_sampling):
            raise ValueError("tuples, proxies, learners and dense_sampling are all off")
        if self.learners and self.dense_sampling and not self.tuples:
            raise ValueError(
                "learners with dense_sampling needs tuples: learners wants its triplets before "
                "the head runs, and dense_sampling mines them after it"
            )
        if (self.positive_radius or 0) >= (self.negative_radius or float("inf")):
            raise ValueError("positive_radius must be below negative_radius")
        return self

    def to_dict(self) -> dict[str, Any]:
        """Every setting, in the form that a recipe file has."""
        off = dict.fromkeys(("tuples", "proxies", "learners", "dense_sampling"), False)
        return off | self.model_dump(exclude_none=True)


def shipped_recipes() -> dict[str, Path]:
    here = Path(__file__).resolve().parent
    folders = here.parent / "config" / "recipes", here / "recipes"  # a checkout's, the installed
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def load_recipe(config: str | Path | None = None, **overrides: Any) -> Recipe:
    """The recipe in a file or of a shipped name, with the overrides that are not None."""
    settings = {} if config is None else _read(config)
    try:
        return Recipe.model_validate(
            settings | {k: v for k, v in overrides.items() if v is not None}
        )
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"][:2] if part != "bool")
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] != "value_error" and not isinstance(first["input"], dict | list):
            cause += f", not {first['input']!r}"
        raise MetriclocError(": ".join(filter(None, (str(config or ""), where, cause)))) from None


def write_recipe(recipe: Recipe, path: Path) -> None:
    YAML().dump(recipe.to_dict(), path)


def _read(config: str | Path) -> dict[str, Any]:
    shipped = shipped_recipes()
    path = expanded(config)
    if not path.is_file():
        if str(config) not in shipped:
            raise MetriclocError(f"{config}: no such file, nor one of {', '.join(shipped)}")
        path = shipped[str(config)]
    if path.stat().st_size > MAX_BYTES:
        raise MetriclocError(f"{path}: too large for a recipe (the limit is {MAX_BYTES:,} bytes)")
    try:
        # YAML 1.2 reads 3e-5 as a number, and this parser refuses a key given twice.
        settings = YAML(typ="safe", pure=True).load(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise MetriclocError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, YAMLError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else str(error)
        raise MetriclocError(f"{path}: {' '.join(cause.split())}") from None
    if not isinstance(settings, dict):
        raise MetriclocError(f"{path}: holds no settings; a recipe is lines of `key: value`")
    return settings
