"""Pretrained weights, and ONNX inference on OpenVINO, ONNX Runtime or TensorRT."""
