"""The vision transformer as an ONNX graph, built straight from its weights.

Building the graph here needs no torch, lets each provider have the operators that it runs
fastest, and means that a map never brings a graph of its own to execute.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from metricloc.model.spec import BACKBONES, STRIPS
from metricloc.model.weights import Model

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
_OPSET = 17  # the first with LayerNormalization whole; in pieces it overflows fp16
_CONTRIB = "com.microsoft"
_FLOOR_LEAVES = 7  # before this block; the others have by then taken their context from the floor

Array = NDArray[np.floating]


def build_graph(model: Model, precision: str = "fp32", batch: int | None = None) -> onnx.ModelProto:
    """The graph from `image`, uint8 (B, H, W, 3) RGB, to the fields of `Features`.

    "int8" uses ONNX Runtime's fused CPU operators; "fp32" and "fp16" use standard ones only.
    `batch` fixes B.
    """
    return _Network(model, precision, batch or "batch").build()


def export_onnx(model: Model, path: str | Path, precision: str = "fp32") -> None:
    Path(path).write_bytes(build_graph(model, precision).SerializeToString())


class _Network:
    """Only matrix products run in reduced precision: sums, norms and pooling stay in fp32."""

    def __init__(self, model: Model, precision: str, batch: int | str) -> None:
        self.model, self.spec, self.batch = model, model.spec, batch
        self.backbone = BACKBONES[model.spec.backbone]
        self.precision = precision
        domains = {"": _OPSET} | ({_CONTRIB: 1} if precision == "int8" else {})
        self.proto = helper.make_model(
            helper.make_graph([], "metricloc", [], []),
            opset_imports=[helper.make_opsetid(*domain) for domain in domains.items()],
            ir_version=8,
        )
        self.graph = self.proto.graph

    def build(self) -> onnx.ModelProto:
        spec, width = self.spec, self.backbone.width
        shape = [self.batch, spec.size[1], spec.size[0], 3]
        self.graph.input.append(helper.make_tensor_value_info("image", TensorProto.UINT8, shape))
        trained = spec.descriptor == "class_token"
        tokens = self.embed("image")
        patches = math.prod(spec.grid)
        for index in range(spec.depth):
            if index == spec.patch_block:
                values = self.values(self.slice(tokens, 1, 1 + patches), f"blocks.{index}")
                self.output("patches", values, patches, width)
                if not trained:
                    return self.proto
            kept = 1 + patches if index + 1 == _FLOOR_LEAVES and not trained else None
            tokens = self.block(tokens, f"blocks.{index}", kept)
        tokens = self.norm(tokens, *self.layer("norm"))
        head = self.model.weights.get("head.1.bias")
        self.output("descriptor", self.descriptor(tokens), width if head is None else len(head))
        self.output("strips", self.strips(tokens), STRIPS, width)
        return self.proto

    def embed(self, image: str) -> str:
        rows, cols, patch = self.spec.rows, self.spec.cols, self.backbone.patch
        pixels = self.op("Cast", image, to=TensorProto.FLOAT)
        pixels = self.op(
            "Transpose", self.reshape(pixels, 0, rows, patch, cols, patch * 3), perm=[0, 1, 3, 2, 4]
        )
        pixels = self.reshape(pixels, 0, rows * cols, patch * patch * 3)
        mean, std = (np.tile(np.array(c, np.float32), patch * patch) * 255 for c in (MEAN, STD))
        pixels = self.op("Mul", self.op("Sub", pixels, mean), 1 / std)
        weight, bias = self.layer("patch_embed.proj")
        weight = weight.transpose(2, 3, 1, 0).reshape(-1, len(weight))
        tokens = self.op("Add", self.op("MatMul", pixels, weight), bias)  # int8 would blur the dark
        # A zero row makes room for the class token, which then arrives with the positions.
        tokens = self.op("Pad", tokens, np.array([0, 1, 0, 0, 0, 0], np.int64))
        positions = self.weight("pos_embed")
        positions[:, :1] += self.weight("cls_token")
        return self.op("Add", tokens, positions)

    def block(self, tokens: str, name: str, kept: int | None) -> str:
        """Only the first `kept` tokens come out. The others are needed for the attention alone."""
        qkv = self.layer(f"{name}.attn.qkv")
        mixed = self.attention(*self.normed(tokens, f"{name}.norm1", *qkv))
        if kept:
            tokens, mixed = (self.slice(part, 0, kept) for part in (tokens, mixed))
        mixed = self.linear(mixed, *self.layer(f"{name}.attn.proj", f"{name}.ls1.gamma"))
        tokens = self.op("Add", tokens, mixed)
        hidden = self.linear(*self.normed(tokens, f"{name}.norm2", *self.layer(f"{name}.mlp.fc1")))
        hidden = self.linear(self.gelu(hidden), *self.layer(f"{name}.mlp.fc2", f"{name}.ls2.gamma"))
        return self.op("Add", tokens, hidden)

    def values(self, tokens: str, name: str) -> str:
        weight, bias = (np.split(part, 3)[2] for part in self.layer(f"{name}.attn.qkv"))
        return self.linear(*self.normed(tokens, f"{name}.norm1", weight, bias))

    def attention(self, x: str, weight: Array, bias: Array) -> str:
        heads, width = self.backbone.heads, self.backbone.width
        if self.precision == "int8":
            x, x_scale, x_zero = self.op3("DynamicQuantizeLinear", x)
            levels, scale = self.quantized(weight)
            inputs = x, levels, bias, x_scale, scale, "", x_zero
            return self.op("QAttention", *inputs, domain=_CONTRIB, num_heads=heads)
        parts = self.op3("Split", self.linear(x, weight, bias), axis=2)
        q, k, v = (
            self.op("Transpose", self.reshape(part, 0, 0, heads, width // heads), perm=order)
            for part, order in zip(parts, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]), strict=True)
        )
        scores = self.op("MatMul", self.op("Mul", q, np.float32((width // heads) ** -0.5)), k)
        mixed = self.op("MatMul", self.op("Softmax", scores, axis=-1), v)
        return self.reshape(self.op("Transpose", mixed, perm=[0, 2, 1, 3]), 0, 0, width)

    def gelu(self, x: str) -> str:
        if self.precision == "int8":
            return self.op("FastGelu", x, domain=_CONTRIB)
        gate = self.op("Add", self.op("Erf", self.op("Div", x, np.float32(2**0.5))), np.float32(1))
        return self.op("Mul", self.op("Mul", x, gate), np.float32(0.5))

    def descriptor(self, tokens: str) -> str:
        token = self.reshape(self.slice(tokens, 0, 1), 0, self.backbone.width)
        if "head.0.weight" in self.model.weights:
            hidden = self.op("Relu", self.op("Gemm", token, *self.layer("head.0"), transB=1))
            token = self.op("Gemm", hidden, *self.layer("head.1"), transB=1)
        return self.unit(token)

    def strips(self, tokens: str) -> str:
        spec = self.spec
        grid = self.reshape(
            self.slice(tokens, 1, None), 0, spec.rows, STRIPS, spec.cols // STRIPS, -1
        )
        powers = self.op("Pow", self.op("Max", grid, np.float32(1e-6)), np.float32(spec.gem_p))
        pooled = self.op("ReduceMean", powers, axes=[1, 3], keepdims=0)
        return self.unit(self.op("Pow", pooled, np.float32(1 / spec.gem_p)))

    def linear(self, x: str, weight: Array, bias: Array) -> str:
        """`weight` is (outputs, inputs), as torch stores it."""
        if self.precision == "int8":
            levels, scale = self.quantized(weight)
            return self.op("DynamicQuantizeMatMul", x, levels, scale, "", bias, domain=_CONTRIB)
        if self.precision == "fp16":
            half = self.op("Cast", x, to=TensorProto.FLOAT16)
            product = self.op("MatMul", half, weight.T.astype(np.float16))
            return self.op("Add", self.op("Cast", product, to=TensorProto.FLOAT), bias)
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def quantized(self, weight: Array) -> tuple[NDArray[np.int8], Array]:
        """int8 weights, and a scale for each output.

        x86 without VNNI adds two neighbouring products in 16 bits, so their weights' sum must fit
        int8 too. Rounding both can make it 128, and 128 * 255 still fits.
        """
        pairs = weight[:, ::2] + weight[:, 1::2]
        largest = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1))
        scale = np.maximum(largest, 1e-12) / np.float32(127)
        return np.rint(weight / scale[:, None]).astype(np.int8).T, scale

    def normed(self, x: str, norm: str, weight: Array, bias: Array) -> tuple[str, Array, Array]:
        """A layer norm's output, and the weight and bias of the linear layer that follows it.

        Channels trade scale between the two until neither has outliers, which would waste
        int8's levels. The product is the same.
        """
        gain, offset = self.layer(norm)
        columns = np.sqrt(np.mean(weight**2, axis=0))
        trade = np.sqrt(np.maximum(np.abs(gain), 1e-3) / np.maximum(columns, 1e-5))
        return self.norm(x, gain / trade, offset / trade), weight * trade, bias

    def norm(self, x: str, gain: Array, offset: Array) -> str:
        return self.op("LayerNormalization", x, gain, offset, epsilon=1e-6)

    def unit(self, x: str) -> str:
        return self.op("Div", x, self.op("ReduceL2", x, axes=[-1]))

    def layer(self, name: str, gain: str = "") -> tuple[Array, Array]:
        """A layer's weight and bias, with DINOv2's layer scale folded in where there is one."""
        weight, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        if gain in self.model.weights:
            return weight * self.weight(gain)[:, None], bias * self.weight(gain)
        return weight, bias

    def weight(self, name: str) -> Array:
        return self.model.weights[name].astype(np.float32)

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, np.array(shape, np.int64))

    def slice(self, tokens: str, start: int, stop: int | None) -> str:
        bounds = (start, stop or 1 + self.spec.rows * self.spec.cols, 1)
        return self.op("Slice", tokens, *(np.array([bound], np.int64) for bound in bounds))

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node whose inputs are names or constant arrays, and name its output."""
        name = f"{kind}_{len(self.graph.node)}"
        names = [x if isinstance(x, str) else f"{name}_{i}" for i, x in enumerate(inputs)]
        for value, value_name in zip(inputs, names, strict=True):
            if not isinstance(value, str):
                self.graph.initializer.append(
                    numpy_helper.from_array(np.asarray(value), value_name)
                )
        self.graph.node.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def op3(self, kind: str, x: str, **attributes: Any) -> list[str]:
        """Add a node of three outputs, and name them."""
        names = [f"{x}_{kind}_{number}" for number in range(3)]
        self.graph.node.append(helper.make_node(kind, [x], names, **attributes))
        return names

    def output(self, name: str, x: str, *shape: int | str) -> None:
        self.graph.node.append(helper.make_node("Identity", [x], [name]))
        info = helper.make_tensor_value_info(name, TensorProto.FLOAT, [self.batch, *shape])
        self.graph.output.append(info)
