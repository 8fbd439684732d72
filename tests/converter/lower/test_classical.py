"""The operators of ai.onnx.ml."""

import numpy as np
import onnx
import pytest
from harness import Input, data, given, ints, make_model, pick, runtime
from onnx import helper, numpy_helper

ML = "ai.onnx.ml."
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
# Features and thresholds both come from these, so that they often tie.
LEVELS = np.array([-np.inf, -1, -0.0, 0, 1e-45, 0.1, 1, np.inf], np.float32)


def texts(*values):
    return np.array(values, object)


def reals(rng, count):
    return data(rng, [count]).tolist()


def newer(version, op, x, attributes, outputs=1):
    """A model of one node from a later version of the domain, and its input."""
    node = helper.make_node(op, ["x"], [f"y{i}" for i in range(outputs)], domain="ai.onnx.ml", **attributes)
    model, feeds = make_model([node], {"x": Input(x, [0])}, list(node.output))
    model.opset_import[1].version = version
    return model, feeds


def features(rng, dtype=np.float32):
    return rng.choice([*LEVELS, np.nan], [pick(rng, 1, 33, 70), 3]).astype(dtype)


def random_forest(rng, prefix, votes):
    """`votes()` gives a leaf's targets and their weights."""
    nodes, leaves = [], []

    def grow(tree, depth):
        number = len(nodes)
        nodes.append((tree, number, 0, "LEAF", 0.0, 0, 0, 0))
        if depth == 0 or rng.random() < 0.15:
            leaves.extend((tree, number, target, weight) for target, weight in votes())
        else:
            test = (int(rng.integers(3)), pick(rng, *MODES), float(rng.choice(LEVELS)), pick(rng, 0, 1))
            nodes[number] = (tree, number, *test, grow(tree, depth - 1), grow(tree, depth - 1))
        return number

    for tree in range(rng.integers(1, 10)):
        grow(tree, 4)
    fields = "treeids nodeids featureids modes values missing_value_tracks_true truenodeids falsenodeids".split()
    names = [f"nodes_{field}" for field in fields] + [f"{prefix}_{f}" for f in ("treeids", "nodeids", "ids", "weights")]
    return dict(zip(names, [*zip(*nodes, strict=True), *zip(*leaves, strict=True)], strict=True))


def test_tree_regressor(cases, rng):
    for _ in range(40):
        targets = pick(rng, 1, 3)

        def votes(targets=targets):
            return [(int(target), rng.normal()) for target in rng.permutation(targets)[: rng.integers(targets) + 1]]

        attributes = random_forest(rng, "target", votes) | {
            "n_targets": targets,
            "aggregate_function": pick(rng, "SUM", "AVERAGE", "MIN", "MAX"),
        }
        x, base = features(rng), data(rng, [targets])
        # onnxruntime leaves the base value out where a target has no vote, but the specification always adds it.
        unbased = runtime(*newer(1, "TreeEnsembleRegressor", x, attributes))[0]
        cases.node(
            ML + "TreeEnsembleRegressor", [x], attributes | {"base_values": base.tolist()}, oracle=given(unbased + base)
        )


def test_tree_classifier(cases, rng):
    for _ in range(15):
        labels = pick(rng, {"classlabels_strings": ["x", "", "zé"]}, {"classlabels_int64s": [7, -1, 3]})
        attributes = random_forest(rng, "class", lambda: enumerate(reals(rng, 3))) | labels
        attributes |= {"post_transform": pick(rng, "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO")}
        cases.node(ML + "TreeEnsembleClassifier", [features(rng, pick(rng, "f4", "f8"))], attributes, outputs=2)


@pytest.mark.parametrize("kind", ["probability", "margin"])
def test_tree_classifier_with_one_score_for_two_classes(cases, rng, kind):
    for _ in range(8):
        if kind == "probability":
            attributes = random_forest(rng, "class", lambda: [(0, rng.random() / 5)])
        else:
            attributes = random_forest(rng, "class", lambda: [(0, rng.normal()), (0, -0.1)])
            attributes |= {"post_transform": "LOGISTIC", "base_values": pick(rng, None, [0.3])}
        attributes["classlabels_strings"] = ["no", "yes"]
        cases.node(ML + "TreeEnsembleClassifier", [features(rng)], attributes, outputs=2)


def set_trees(dtype, **changes):
    """Two trees that share their second node."""
    return {
        "n_targets": 2,
        "tree_roots": [0, 1],
        "nodes_featureids": [0, 1],
        "nodes_modes": numpy_helper.from_array(np.array([6, 1], np.uint8)),
        "nodes_splits": numpy_helper.from_array(np.array([0, 0.1], dtype)),
        "membership_values": numpy_helper.from_array(np.array([5, -1, 2, 9, 0.1, np.nan], dtype)),
        "nodes_missing_value_tracks_true": [1, 0],
        "nodes_trueleafs": [1, 1],
        "nodes_truenodeids": [0, 1],
        "nodes_falseleafs": [0, 1],
        "nodes_falsenodeids": [1, 2],
        "leaf_targetids": [0, 1, 1],
        "leaf_weights": numpy_helper.from_array(np.array([1, 10, 100], dtype)),
    } | changes


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_tree_sets_and_shared_nodes(cases, rng, dtype):
    x = rng.choice([-2, -1, 0, 0.1, 2, 3, 5, 9, 10, np.nan], [200, 2]).astype(dtype)
    member = np.isin(x[:, 0], np.array([5, -1, 2, 9, 0.1], dtype)) | np.isnan(x[:, 0])
    expected = np.stack([member, np.where(x[:, 1] < dtype(0.1), 10, 100) * (2 - member)], 1).astype(dtype)
    cases.add(*newer(5, "TreeEnsemble", x, set_trees(dtype)), oracle=given(expected), exact=True)


def test_broken_trees_are_refused(cases, rng):
    for changes, words in [
        ({"nodes_falseleafs": [0, 0], "nodes_falsenodeids": [1, 0]}, "cycle"),
        ({"nodes_truenodeids": [0, 3]}, "does not exist"),
        ({"tree_roots": [-1]}, "does not exist"),
        ({"leaf_targetids": [0, 1, 2]}, "target 2"),
        ({"nodes_trueleafs": [1]}, "nodes_trueleafs must have 2 entries"),
    ]:
        cases.refused(newer(5, "TreeEnsemble", features(rng), set_trees("f4", **changes))[0], "TreeEnsemble", words)
    result = cases.run(*newer(5, "TreeEnsemble", features(rng), set_trees("f4", nodes_featureids=[0, 3])))
    assert "the trees read feature 3 but the input has 3 features" in result.stderr


def test_linear_models(cases, rng):
    for transform in ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]:
        x = data(rng, [6, 4], pick(rng, "f4", "f8", "i8"))
        weights = {"coefficients": reals(rng, 12), "intercepts": reals(rng, 3), "post_transform": transform}
        cases.node(ML + "LinearClassifier", [x], weights | {"classlabels_strings": ["a", "b", "c"]}, outputs=2)
        cases.node(ML + "LinearRegressor", [x.astype("f4")], weights | {"targets": 3})
    probabilities = np.array([[0.01], [0.3], [0.9]], np.float32)
    cases.node(ML + "LinearRegressor", [probabilities], {"coefficients": [1.0], "post_transform": "PROBIT"})


@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
def test_support_vector_machines(cases, rng, kernel):
    for classes, probabilities in [(2, False), (2, True), (3, False), (5, True)]:
        counts = rng.integers(1, 4, classes).tolist()
        pairs, vectors = classes * (classes - 1) // 2, sum(counts)
        common = {"kernel_type": kernel, "kernel_params": [0.3, 0.5, 3.0], "support_vectors": reals(rng, vectors * 4)}
        attributes = common | {
            "classlabels_ints": list(range(10, 10 + classes)),
            "vectors_per_class": counts,
            "coefficients": reals(rng, (classes - 1) * vectors),
            "rho": reals(rng, pairs),
        }
        if probabilities:
            attributes |= {"prob_a": reals(rng, pairs), "prob_b": reals(rng, pairs)}
        cases.node(ML + "SVMClassifier", [data(rng, [9, 4])], attributes, outputs=2)
        attributes = {
            "n_supports": vectors,
            "coefficients": reals(rng, vectors),
            "rho": [0.2],
            "one_class": classes % 2,
        }
        cases.node(ML + "SVMRegressor", [data(rng, [9, 4])], common | attributes)


def test_feature_preparation(cases, rng):
    for dtype in ["f4", "f8", "i8", "i4"]:
        x = data(rng, [4, 3], dtype)
        x[0] = 0
        cases.node(ML + "Scaler", [x], {"offset": reals(rng, 3), "scale": reals(rng, 3)})
        cases.node(ML + "Normalizer", [x], {"norm": pick(rng, "MAX", "L1", "L2")})
        cases.node(ML + "FeatureVectorizer", [x, x[:, :1], x], {"inputdimensions": [2, 3, 3]})
        cases.node(ML + "ArrayFeatureExtractor", [pick(rng, x, x[1]), ints([2], [0])])
    cases.node(ML + "Binarizer", [LEVELS], {"threshold": 0.1})
    imputed = {"imputed_value_floats": reals(rng, 3)}
    for replaced in [np.nan, 1.0]:
        cases.node(ML + "Imputer", [features(rng)], imputed | {"replaced_value_float": replaced})
    cases.node(ML + "Imputer", [ints([1, 2], [2, 3])], {"imputed_value_int64s": [9], "replaced_value_int64": 2})


def test_encoders(cases):
    words, numbers = texts(["b", "", "ab"], ["a", "é", "unknown"]), ints([256, -1, 0], [7, 1, 2**40])
    categories = {"cats_strings": ["é", "a", "ab", ""], "cats_int64s": [1, 256, -1, 2**40]}
    for x, name in [(words, "cats_strings"), (numbers, "cats_int64s")]:
        cases.node(ML + "OneHotEncoder", [x], {name: categories[name]})
        cases.fails("unknown category", ML + "OneHotEncoder", [Input(x)], {name: categories[name], "zeros": 0})
        cases.node(ML + "CategoryMapper", [x], categories | {"default_int64": 5, "default_string": "?"})
        cases.node(ML + "LabelEncoder", [x], {"classes_strings": ["a", "b"], "default_int64": 5, "default_string": "?"})
    x = np.array([-0.0, 0, np.nan, -np.nan, 1.5, 2], np.float32)
    attributes = {"keys_floats": [1.5, np.nan, 0.0], "values_strings": ["x", "nan", "zero"]}
    cases.add(
        *newer(4, "LabelEncoder", x, attributes), oracle=given(texts("zero", "zero", "nan", "nan", "x", "_Unused"))
    )


def parse(graph):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 1]> test {graph}')


def map_message(entries):
    entries = {key: np.float32(value) for key, value in entries.items()}
    keys = [key.encode() if isinstance(key, str) else key for key in entries]
    values = numpy_helper.from_list([np.array(value) for value in entries.values()])
    kind = onnx.TensorProto.STRING if isinstance(keys[0], bytes) else onnx.TensorProto.INT64
    return helper.make_map("map", kind, keys, values)


@pytest.mark.parametrize(
    ("entries", "node", "expected"),
    [
        ({"c": 1, "zz": 2, "a": 3}, 'DictVectorizer<string_vocabulary = ["a", "b", "c"]>', np.float32([[3, 0, 1]])),
        ({5: 1, 2: 2}, "DictVectorizer<int64_vocabulary = [2, 3, 5]>", np.float32([[2, 0, 1]])),
        ({5: 1.5, 2: 2}, "CastMap", np.float32([[2, 1.5]])),
        ({3: 1.5, 9: 4, 0: 2}, 'CastMap<cast_to = "TO_INT64", map_form = "SPARSE", max_map = 4>', ints([2, 0, 0, 1])),
    ],
)
def test_maps_as_inputs(cases, entries, node, expected):
    key = "string" if isinstance(next(iter(entries)), str) else "int64"
    cases.add(parse(f"(map({key}, float) x) => (y) {{ y = {ML}{node}(x) }}"), {}, oracle=given(expected))
    (cases.folder / "case_0/test_data_set_0/input_0.pb").write_bytes(map_message(entries).SerializeToString())


def test_zip_map(cases, rng):
    model = parse(f"""(float[?,2] x) => (seq(map(string, float)) y) {{
        y = {ML}ZipMap<classlabels_strings = ["yes", "no"]>(x)
    }}""")
    feeds = {"x": data(rng, [3, 2])}
    cases.add(model, feeds, oracle=given())
    maps = [map_message(entries) for entries in runtime(model, feeds)[0]]
    expected = helper.make_sequence("y", onnx.SequenceProto.MAP, maps)
    (cases.folder / "case_0/test_data_set_0/output_0.pb").write_bytes(expected.SerializeToString())


def test_no_rows(cases, rng):
    x = np.zeros([0, 3], np.float32)
    labels, scores = np.zeros([0], np.int64), np.zeros([0, 2], np.float32)
    trees = random_forest(rng, "class", lambda: enumerate(reals(rng, 2))) | {"classlabels_int64s": [0, 1]}
    linear = {"classlabels_ints": [0, 1], "coefficients": reals(rng, 6), "post_transform": "SOFTMAX"}
    machine = {"classlabels_ints": [0, 1], "vectors_per_class": [1, 1], "support_vectors": reals(rng, 6)}
    machine |= {"coefficients": [1.0, -1.0], "rho": [0.0], "prob_a": [1.0], "prob_b": [0.0]}
    for op, attributes in [("TreeEnsembleClassifier", trees), ("LinearClassifier", linear), ("SVMClassifier", machine)]:
        for form in (Input(x), Input(x, [0])):
            cases.node(ML + op, [form], attributes, outputs=2, oracle=given(labels, scores))
