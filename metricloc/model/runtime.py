"""ONNX Runtime sessions on the CPU, CUDA or TensorRT, which never fall back in silence."""

from __future__ import annotations

import hashlib
import os
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; the API's switch can come too late

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from metricloc.errors import MetriclocError
from metricloc.model.graph import build_graph, saturation_probe
from metricloc.model.weights import Model

_NAMES = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
_MOST_THREADS = 4  # one frame's matrices are too small for more, and the robot needs its cores

Arrays = dict[str, NDArray[np.float32]]


def installed_providers() -> list[str]:
    """The providers that this ONNX Runtime was built with, fastest first. Some may not load."""
    return [short for short, name in _NAMES.items() if name in ort.get_available_providers()]


class Session:
    """The model on one provider. A GPU runs `batch` pictures at a time, from fixed buffers."""

    def __init__(
        self, model: Model, provider: str, precision: str, threads: int | None, batch: int
    ) -> None:
        self._on_gpu = provider != "cpu"
        # TensorRT lowers an fp32 graph to fp16 by itself.
        stored = "fp32" if provider == "tensorrt" else precision
        narrow = stored == "int8" and _saturates()
        graph = build_graph(model, stored, narrow=narrow, batch=batch if self._on_gpu else None)
        serialized = graph.SerializeToString()
        del graph
        self._session = _start(
            serialized, provider, precision, threads, f"{model.identity}-{batch}"
        )
        self._outputs = [output.name for output in self._session.get_outputs()]
        if self._on_gpu:
            self._bind()

    def run(self, pictures: NDArray[np.uint8]) -> Arrays:
        if not self._on_gpu:
            results = self._session.run(None, {"image": pictures})
            return dict(zip(self._outputs, results, strict=True))
        size = len(self._staged)
        parts = [self._run_bound(pictures[at : at + size]) for at in range(0, len(pictures), size)]
        return {name: np.concatenate([part[name] for part in parts]) for name in self._outputs}

    def _bind(self) -> None:
        """A CUDA graph replays fixed addresses, so input and outputs are allocated once."""
        self._staged = np.zeros(self._session.get_inputs()[0].shape, np.uint8)
        self._input = ort.OrtValue.ortvalue_from_numpy(self._staged, "cuda", 0)
        self._binding = self._session.io_binding()
        self._binding.bind_ortvalue_input("image", self._input)
        self._buffers = {
            output.name: ort.OrtValue.ortvalue_from_shape_and_type(
                output.shape, np.float32, "cuda", 0
            )
            for output in self._session.get_outputs()
        }
        for name, buffer in self._buffers.items():
            self._binding.bind_ortvalue_output(name, buffer)

    def _run_bound(self, pictures: NDArray[np.uint8]) -> Arrays:
        self._staged[: len(pictures)] = pictures
        self._input.update_inplace(self._staged)
        self._session.run_with_iobinding(self._binding)
        return {name: buffer.numpy()[: len(pictures)] for name, buffer in self._buffers.items()}


def _start(graph: bytes, provider: str, precision: str, threads: int | None, key: str) -> Any:
    installed = installed_providers()
    if provider not in installed:
        raise MetriclocError(
            f"provider {provider}: this ONNX Runtime has only {', '.join(installed)}; "
            f"see docs/gpu.md for the package that has it"
        )
    options = ort.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads or min(_cores(), _MOST_THREADS)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # rest between frames
    if provider != "cpu" and hasattr(ort, "preload_dlls"):
        ort.preload_dlls()  # CUDA and cuDNN as pip installs them
    try:
        session = ort.InferenceSession(
            graph, options, providers=_provider_list(provider, precision, key), enable_fallback=0
        )
    except Exception as error:  # ONNX Runtime's own exceptions share no base class
        cause = " ".join(str(error).split())
        raise MetriclocError(f"provider {provider} failed to start: {cause}") from error
    if session.get_providers()[0] != _NAMES[provider]:
        raise MetriclocError(
            f"provider {provider} is installed but did not load its libraries; "
            f"run `metricloc doctor`"
        )
    session._model_bytes = None  # a second copy of the weights, kept only for falling back
    return session


def _provider_list(provider: str, precision: str, key: str) -> list[Any]:
    if provider == "cpu":
        return [_NAMES["cpu"]]
    if provider == "cuda":
        return [(_NAMES["cuda"], {"enable_cuda_graph": "1"})]
    folder = engine_cache(f"{key}-{precision}")
    folder.mkdir(parents=True, exist_ok=True)
    tensorrt = {
        "trt_fp16_enable": precision == "fp16",
        "trt_layer_norm_fp32_fallback": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(folder),
        "trt_timing_cache_enable": True,
        "trt_timing_cache_path": str(folder),
    }
    return [(_NAMES["tensorrt"], tensorrt), _NAMES["cuda"]]


def engine_cache(key: str) -> Path:
    """TensorRT's folder for one model, which changes with the runtime, TensorRT and the GPU."""
    facts = [key, ort.__version__]
    facts += sorted(
        f"{package.name} {package.version}"
        for package in metadata.distributions()
        if (package.name or "").startswith("tensorrt")
    )
    facts += sorted(library.name for library in Path("/usr/lib").glob("*/libnvinfer.so.*"))
    with suppress(OSError):  # a Jetson's board
        facts.append(Path("/proc/device-tree/model").read_text(errors="replace"))
    with suppress(OSError):
        query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv"]
        facts.append(subprocess.run(query, capture_output=True, text=True, check=False).stdout)
    facts.append(os.environ.get("CUDA_VISIBLE_DEVICES", ""))
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    digest = hashlib.sha256("\n".join(facts).encode()).hexdigest()[:16]
    return root / "metricloc" / "tensorrt" / digest


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _saturates() -> bool:
    """Whether sums of 8-bit products overflow on this processor, as on x86 without VNNI."""
    graph, feed, exact = saturation_probe()
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(graph.SerializeToString(), options, providers=[_NAMES["cpu"]])
    return not np.allclose(session.run(None, feed)[0], exact, rtol=0.01)
