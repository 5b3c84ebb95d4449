"""What evaluates positions: native weights, functions, PyTorch modules and ONNX models."""
