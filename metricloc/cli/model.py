"""`metricloc model export`."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from metricloc.cli.arguments import add_command, add_group, name_or_path, path
from metricloc.errors import MetriclocError
from metricloc.model.options import AUTO, PRECISIONS
from metricloc.model.spec import BACKBONES, DEFAULT_MODEL
from metricloc.text import printable

if TYPE_CHECKING:
    from metricloc.cli.arguments import Commands

MODEL_HELP = f"a model folder, or one of {', '.join(BACKBONES)} (default: {DEFAULT_MODEL})"
_EXAMPLES = """
metricloc model export -o offline_model
metricloc model export deit_tiny -o deit_tiny.onnx --precision fp16
"""


def register(commands: Commands) -> None:
    group = add_group(commands, "model", "export a model, as a folder or as ONNX", _EXAMPLES)
    parser = add_command(group, "export", export, _EXAMPLES)
    parser.add_argument(
        "model",
        nargs="?",
        type=name_or_path,
        default=DEFAULT_MODEL,
        metavar="MODEL",
        help=MODEL_HELP,
    )
    parser.add_argument(
        "-o", "--output", type=path, required=True, metavar="PATH", help="a new folder or FILE.onnx"
    )
    parser.add_argument(
        "--precision",
        choices=[name for name in PRECISIONS if name != AUTO],
        help="of an ONNX file (default: fp32); int8 runs on ONNX Runtime only",
    )


def export(args: argparse.Namespace) -> None:
    """Write a model as a folder for --model, or as one ONNX file.

    A folder lets a machine with no network build maps. The ONNX file is for other programs.
    """
    from metricloc.model.graph import export_onnx
    from metricloc.model.weights import load_model

    output, as_onnx = args.output, args.output.suffix.lower() == ".onnx"
    if output.exists() and (as_onnx or output.is_file() or any(output.iterdir())):
        raise MetriclocError(f"{output}: already exists; choose another name")
    if args.precision and not as_onnx:
        raise MetriclocError(f"{output}: a folder serves every precision; --precision is for .onnx")
    model = load_model(args.model)
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=output.resolve().parent) as scratch:
        staged = Path(scratch) / "model"
        if as_onnx:
            export_onnx(model, staged, args.precision or "fp32")
        else:
            model.save(staged)
        staged.rename(output.resolve())
    width, height = model.spec.size
    print(printable(f"Wrote {output}: {model.spec.backbone} for {width} x {height} RGB pictures."))
