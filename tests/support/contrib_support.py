"""What the tests of onnxruntime's own operators share."""

import numpy as np
from harness import Input, data, pick, runtime

MS = "com.microsoft."


def sizes(rng, count, highest=5):
    return [int(size) for size in rng.integers(1, highest + 1, count)]


def tokens(rng, shape, axes=(0, 1)):
    """An input whose batch and length may be dynamic."""
    return Input(data(rng, shape), pick(rng, (), axes))


def maybe(rng, value):
    return pick(rng, None, value)


def int32s(*values):
    return np.array(values, np.int32)


def where_defined(*masks):
    """onnxruntime's outputs, with the zeros that mote writes wherever a mask says that they are unspecified."""

    def oracle(model, feeds):
        outputs = runtime(model, feeds)
        return [np.where(mask, y, 0).astype(y.dtype) for mask, y in zip(masks, outputs, strict=False)]

    return oracle
