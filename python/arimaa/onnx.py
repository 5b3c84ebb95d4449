"""ONNX models as evaluators, on onnxruntime. Needs the `onnx` extra."""

from arimaa._evaluators.onnx_model import Evaluator

__all__ = ["Evaluator"]
