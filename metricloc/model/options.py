"""The choices of hardware and arithmetic, importable without loading ONNX Runtime."""

PROVIDERS = ("auto", "cpu", "cuda", "tensorrt")
PRECISIONS = ("auto", "int8", "fp16", "fp32")
