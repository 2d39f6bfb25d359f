"""From a picture to features: the backbones, their ONNX graph, and the runtime that runs it."""
