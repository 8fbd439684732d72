"""usage: python float16_copy.py IN.onnx OUT.onnx

Makes a model's weights and activations float16. Its inputs and outputs stay float32.
"""

import sys

import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

copy = OnnxModel(convert_float_to_float16(onnx.load(sys.argv[1]), keep_io_types=True))
# The casts that it adds come last.
copy.topological_sort()
onnx.save(copy.model, sys.argv[2])
