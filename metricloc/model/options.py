"""The choices of hardware and arithmetic, importable without loading ONNX Runtime."""

AUTO = "auto"  # the fastest that works
PROVIDERS = (AUTO, "cpu", "cuda", "tensorrt")
PRECISIONS = (AUTO, "int8", "fp16", "fp32")
