"""Bundles, and the ONNX policies that run them."""
