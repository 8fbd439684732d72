"""Models that are trained here, on the data sets that come with scikit-learn."""

from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnxmltools
import skl2onnx
import xgboost
from cases import write_case
from numpy.typing import NDArray
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx.common import data_types
from sklearn import compose, datasets, ensemble, impute, linear_model, neural_network, pipeline, preprocessing, svm

Table = tuple[NDArray[np.float32], NDArray[Any]]


def table(name: str, missing: float = 0) -> Table:
    """Shuffled rows and their targets, with this fraction of the values made NaN."""
    rows, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
    random = np.random.default_rng(0)
    order = random.permutation(len(rows))
    return np.where(random.random(rows.shape) < missing, np.nan, rows)[order].astype(np.float32), targets[order]


def mixed_pipeline(root: Path) -> None:
    rows, targets = table("wine", missing=0.05)
    colours = np.array(["red", "rosé", "white"], object)[(targets + (rows[:, 0] > 13)) % 3, None]
    numbers = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    columns = compose.make_column_transformer(
        (numbers, list(range(13))), (preprocessing.OneHotEncoder(handle_unknown="ignore"), [13])
    )
    model = pipeline.make_pipeline(columns, ensemble.RandomForestClassifier(50, random_state=0))
    model.fit(np.hstack([rows, colours])[:120], np.array(["first", "second", "third"])[targets[:120]])
    ports = [
        ("numbers", data_types.FloatTensorType([None, 13])),
        ("colour", data_types.StringTensorType([None, 1])),
    ]
    exported = skl2onnx.convert_sklearn(model, initial_types=ports, options={"zipmap": False})
    colours[-1] = "unheard of"
    write_case(root / "sklearn_pipeline", exported.SerializeToString(), [{"numbers": rows, "colour": colours}])


def sklearn(root: Path) -> None:
    mixed_pipeline(root)
    estimators = {
        "logistic": ("digits", linear_model.LogisticRegression(max_iter=500)),
        "svc": ("wine", svm.SVC(probability=True, random_state=0)),
        "svr": ("diabetes", svm.SVR(kernel="poly")),
        "boosting": ("breast_cancer", ensemble.GradientBoostingClassifier(random_state=0)),
        "mlp": ("wine", neural_network.MLPClassifier(max_iter=500, random_state=0)),
    }
    for name, (data, estimator) in estimators.items():
        rows, targets = table(data)
        model = pipeline.make_pipeline(preprocessing.StandardScaler(), estimator).fit(rows[::2], targets[::2])
        options = {"zipmap": False} if hasattr(estimator, "classes_") else None
        exported = skl2onnx.to_onnx(model, rows[:1], options=options)
        write_case(root / f"sklearn_{name}", exported.SerializeToString(), [{"X": rows}, {"X": rows[:1]}])


def boosted_trees(root: Path) -> None:
    for task, data in (("classes", "digits"), ("binary", "breast_cancer"), ("regression", "diabetes")):
        rows, targets = table(data, missing=0.05)
        kind = "Regressor" if task == "regression" else "Classifier"
        ports = [("X", FloatTensorType([None, rows.shape[1]]))]
        xgb = getattr(xgboost, f"XGB{kind}")(n_jobs=1).fit(rows[::2], targets[::2])
        lgbm = getattr(lightgbm, f"LGBM{kind}")(n_jobs=1, verbose=-1).fit(rows[::2], targets[::2])
        exports = {
            "xgboost": onnxmltools.convert_xgboost(xgb, initial_types=ports),
            "lightgbm": onnxmltools.convert_lightgbm(lgbm, initial_types=ports, zipmap=False),
        }
        for library, exported in exports.items():
            write_case(root / f"{library}_{task}", exported.SerializeToString(), [{"X": rows}, {"X": rows[:1]}])
