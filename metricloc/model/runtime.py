"""ONNX Runtime sessions on the CPU, CUDA or TensorRT, which never fall back in silence."""

from __future__ import annotations

import ctypes
import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; the API's switch can come too late

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from metricloc.errors import MetriclocError
from metricloc.model.graph import build_graph
from metricloc.model.weights import Model

_NAMES = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
_MOST_THREADS = 4  # one frame's matrices are too small for more, and the robot needs its cores
_TENSORRT_LIBRARIES = ("libnvinfer.so.10", "libnvinfer.so.11")
# A CUDA graph belongs to the thread that recorded it, and recording fails if another one uses the
# GPU meanwhile. The node loads a new map while it answers from the old one.
_GPU_THREAD = ThreadPoolExecutor(1, "metricloc_gpu")

Arrays = dict[str, NDArray[np.float32]]


def installed_providers() -> list[str]:
    """The providers that this ONNX Runtime was built with, fastest first. Some may not load."""
    return [short for short, name in _NAMES.items() if name in ort.get_available_providers()]


def likely_providers() -> list[str]:
    """Those worth trying unasked: onnxruntime-gpu lists TensorRT, which few desktops have."""
    return [name for name in installed_providers() if name != "tensorrt" or _has_tensorrt()]


def _has_tensorrt() -> bool:
    """Also where it is there but broken, so that trying it tells the user why."""
    for library in _TENSORRT_LIBRARIES:
        try:
            ctypes.CDLL(library)
        except OSError as error:
            if str(error).startswith(library):  # else the loader misses another file
                continue
        return True
    return False


class Session:
    """The model on one provider. A GPU runs `batch` pictures at a time, from fixed buffers.

    `overlap` says that two threads will run it at once.
    """

    def __init__(
        self,
        model: Model,
        provider: str,
        precision: str,
        threads: int | None,
        batch: int,
        overlap: bool = False,
    ) -> None:
        if provider not in (installed := installed_providers()):
            raise MetriclocError(
                f"provider {provider}: this ONNX Runtime has only {', '.join(installed)}; "
                f"see docs/gpu.md for the package that has it"
            )
        self._provider, on_gpu = provider, provider != "cpu"
        # TensorRT lowers an fp32 graph to fp16 by itself.
        stored = "fp32" if provider == "tensorrt" else precision
        graph = build_graph(model, stored, batch if on_gpu else None).SerializeToString()
        with self._explained():
            self._session = _start(graph, provider, precision, threads, overlap)
            self._bound = BoundSession(self._session, "cuda") if on_gpu else None
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, pictures: NDArray[np.uint8]) -> Arrays:
        with self._explained():
            if self._bound:
                return self._bound.run(pictures)
            results = self._session.run(None, {"image": pictures})
        return dict(zip(self._outputs, results, strict=True))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # ONNX Runtime's own exceptions share no base class
            cause = " ".join(str(error).split())
            raise MetriclocError(f"provider {self._provider} does not run: {cause}") from error


class BoundSession:
    """Runs a fixed batch size as a CUDA graph needs: at fixed addresses, on one thread."""

    def __init__(self, session: Any, device: str) -> None:
        self._session = session
        self._staged = np.zeros(session.get_inputs()[0].shape, np.uint8)
        allocate = ort.OrtValue.ortvalue_from_shape_and_type
        self._input = allocate(self._staged.shape, np.uint8, device, 0)
        self._outputs = {
            output.name: allocate(output.shape, np.float32, device, 0)
            for output in session.get_outputs()
        }
        self._binding = session.io_binding()
        self._binding.bind_ortvalue_input("image", self._input)
        for name, buffer in self._outputs.items():
            self._binding.bind_ortvalue_output(name, buffer)

    def run(self, pictures: NDArray[np.uint8]) -> Arrays:
        size = len(self._staged)
        batches = (pictures[at : at + size] for at in range(0, len(pictures), size))
        parts = list(_GPU_THREAD.map(self._run_batch, batches))
        return {name: np.concatenate([part[name] for part in parts]) for name in self._outputs}

    def _run_batch(self, pictures: NDArray[np.uint8]) -> Arrays:
        self._staged[: len(pictures)] = pictures
        self._input.update_inplace(self._staged)
        self._session.run_with_iobinding(self._binding)
        return {name: out.numpy()[: len(pictures)].copy() for name, out in self._outputs.items()}


def _start(graph: bytes, provider: str, precision: str, threads: int | None, overlap: bool) -> Any:
    options = ort.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads or min(_cores(), _MOST_THREADS)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # rest between frames
    # Spinning between operators speeds up a lone frame, but takes the core from a second one.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0" if overlap else "1")
    if provider != "cpu":
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        if hasattr(ort, "preload_dlls"):  # CUDA and cuDNN as pip installs them
            with redirect_stdout(sys.stderr):  # it prints its complaints, and stdout may be JSON
                ort.preload_dlls()
    providers = _provider_list(graph, provider, precision)
    session = ort.InferenceSession(graph, options, providers=providers, enable_fallback=0)
    if session.get_providers()[0] != _NAMES[provider]:
        raise RuntimeError("it is installed but did not load its libraries; see docs/gpu.md")
    session._model_bytes = None  # a second copy of the weights, kept only for falling back
    return session


def _provider_list(graph: bytes, provider: str, precision: str) -> list[Any]:
    if provider == "cpu":
        return [_NAMES["cpu"]]
    if provider == "cuda":
        return [(_NAMES["cuda"], {"enable_cuda_graph": "1"})]
    folder = engine_cache(graph, precision)
    folder.mkdir(parents=True, exist_ok=True)
    tensorrt = {
        "trt_fp16_enable": precision == "fp16",
        # GeM and the L2 norms overflow fp16. Kept from TensorRT, they run on CUDA in fp32.
        "trt_op_types_to_exclude": "Pow,ReduceMean,ReduceL2",
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(folder),
        "trt_timing_cache_enable": True,
        "trt_timing_cache_path": str(folder),
    }
    return [(_NAMES["tensorrt"], tensorrt), _NAMES["cuda"]]


def engine_cache(graph: bytes, precision: str) -> Path:
    """TensorRT's folder for one graph, which changes with the runtime, TensorRT and the GPU."""
    facts = [hashlib.sha256(graph).hexdigest(), precision, ort.__version__]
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
