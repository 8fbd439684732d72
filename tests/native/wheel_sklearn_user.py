"""What test_wheel.py runs where the wheel is installed with skl2onnx, which brings onnx and ml_dtypes.

It leaves a classifier, a row, and scikit-learn's answer to that row, for the firmware.
"""

from pathlib import Path

import ml_dtypes
import mote_onnx
import numpy as np
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper
from sklearn import datasets, ensemble, linear_model, pipeline, preprocessing

wine = datasets.load_wine()
rows, names = wine.data.astype(np.float32), wine.target_names[wine.target]
unseen = rows[1::2]

# As skl2onnx exports by default: an open batch, labels that are strings, and a map of probabilities for each row.
for estimator in (
    ensemble.RandomForestClassifier(20, random_state=0),
    pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression()),
):
    estimator.fit(rows[::2], names[::2])
    results = mote_onnx.load(skl2onnx.to_onnx(estimator, rows[:1])).run({"X": unseen})
    assert results["output_label"].tolist() == estimator.predict(unseen).tolist()
    chances = [[row[name] for name in estimator.classes_] for row in results["output_probability"]]
    assert_allclose(chances, estimator.predict_proba(unseen), atol=1e-5)

estimator.fit(rows[::2], wine.target[::2])
exported = skl2onnx.to_onnx(estimator, rows[:1], options={"zipmap": False})
Path("wine.mote").write_bytes(mote_onnx.convert(exported, shapes={"X": [1, 13]}))
closest_call = unseen[[estimator.predict_proba(unseen).max(axis=1).argmin()]]
np.save("row.npy", closest_call)
np.savez("expected.npz", label=estimator.predict(closest_call), probabilities=estimator.predict_proba(closest_call))

# The types of ml_dtypes go in and come out.
for dtype in map(np.dtype, [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn, ml_dtypes.int4]):
    x, y = (helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), [2, 2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Transpose", ["x"], ["y"])], "transpose", [x], [y])
    given = np.array([[1, 0, -2], [3, 0, -4]]).astype(dtype)[:, ::2]
    assert_array_equal(mote_onnx.load(helper.make_model(graph)).run({"x": given})["y"], given.T, strict=True)
