"""Loop, Scan, sequences and optionals."""

import numpy as np
import onnx
import pytest
from harness import data, given, ints, pick, random_shape, reference


def parse(graph, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> test {graph}')


def declared(rng, array):
    """A float type for the array, with some of its sizes left open."""
    sizes = [pick(rng, "?", str(size)) for size in array.shape]
    return f"float[{','.join(sizes)}]" if sizes else "float"


def i64(value):
    return np.array(value, np.int64)


def assert_fails(cases, model, feeds, message):
    result = cases.run(model, feeds)
    assert result.returncode == 1 and message in result.stderr, result.stderr


@pytest.mark.parametrize("operands", ["n, go", '"", go', 'n, ""'])
def test_loop_stops_at_its_count_or_condition(cases, operands):
    model = parse(f"""(int64 n, bool go, float[2] x) => (float[2] y, float[?,2] all) {{
        y, all = Loop({operands}, x)
        <body = body (int64 i, bool c, float[2] a) => (bool more, float[2] b, float[2] s) {{
            three = Constant<value_int = 3>()
            more = Less(i, three)
            b = Add(a, a)
            s = Identity(a)
        }}>
    }}""")
    x = np.array([1, -3], np.float32)
    for n, go in [(0, True), (-1, True), (2, True), (7, True), (2, False)]:
        counted = max(n, 0) if operands.startswith("n") else 99
        turns = min(counted, 4 * go) if operands.endswith("go") else counted
        history = x * 2 ** np.arange(turns, dtype=np.float32)[:, None]
        cases.add(model, {"n": i64(n), "go": np.array(go), "x": x}, oracle=given(x * 2**turns, history))


def test_nested_loops_swap_and_grow_their_variables(cases, rng):
    model = parse("""(int64 n, float[?] x, float[?] y) => (float[?] p, float[?] q) {
        yes = Constant<value = bool {1}>()
        p, q = Loop(n, yes, x, y)
        <body = outer (int64 i, bool c, float[?] a, float[?] b) => (bool d, float[?] e, float[?] f) {
            d = Identity(c)
            e = Identity(b)
            f = Loop(i, c, a) <body = inner (int64 j, bool g, float[?] u) => (bool h, float[?] v) {
                h = Identity(g)
                v = Concat<axis = 0>(u, x)
            }>
        }>
    }""")
    cases.add(model, *({"n": i64(n), "x": data(rng, [n % 3 + 1]), "y": data(rng, [2])} for n in (4, 0, 1, 5)))


def test_loop_variable_gains_axes_in_its_first_iteration(cases, rng):
    model = parse("""(int64 n, float[?,3] x) => (sum, peaks) {
        zero = Constant<value_float = 0.0>()
        sum, peaks = Loop(n, "", zero) <body = body (int64 i, bool c, a) => (bool d, b, peak) {
            d = Identity(c)
            b = Add(a, x)
            last = Constant<value_ints = [-1]>()
            peak = ReduceMax(b, last)
        }>
    }""")
    x = data(rng, [2, 3])
    for n in (1, 3):
        peaks = np.stack([x.max(-1, keepdims=True) * (turn + 1) for turn in range(n)])
        cases.add(model, {"n": i64(n), "x": x}, oracle=given(x * n, peaks))
    cases.add(model, {"n": i64(0), "x": x}, oracle=given(np.float32(0), np.zeros([0, 0, 1], np.float32)))


def test_loop_carries_strings(cases):
    model = parse(
        """(int64 n, string[2] x) => (string[2] y) {
        y = Loop(n, "", x) <body = body (int64 i, bool c, string[2] a) => (bool d, string[2] b) {
            d = Identity(c)
            digit = Cast<to = 8>(i)
            b = StringConcat(a, digit)
        }>
    }""",
        20,
    )
    feeds = {"n": i64(11), "x": np.array(["é", ""], object)}
    cases.add(model, feeds, oracle=given(np.array(["é012345678910", "012345678910"], object)))


def test_scan_axes_and_directions(cases, rng):
    for _ in range(20):
        x = data(rng, random_shape(rng, (3, 3)))
        axis, out_axis = (int(rng.integers(-3, 3)) for _ in range(2))
        state = np.take(x, 0, axis)
        model = parse(f"""({declared(rng, state)} s, {declared(rng, x)} x) => (float[?,?] t, float[?,?,?] y) {{
            t, y = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [{axis}], scan_output_axes = [{out_axis}],
                scan_input_directions = [{pick(rng, 0, 1)}], scan_output_directions = [{pick(rng, 0, 1)}],
                body = body (float[?,?] a, float[?,?] next) => (float[?,?] b, float[?,?] out) {{
                    b = Sub(next, a)
                    out = Mul(b, next)
                }}>
        }}""")
        cases.add(model, {"s": state, "x": x})


def test_scan_8_pads_short_rows(cases, rng):
    model = parse(
        """(int64[3] lengths, float[3,2] s, float[3,4,2] x) => (float[3,2] t, float[3,4,2] y) {
        t, y = Scan(lengths, s, x) <num_scan_inputs = 1, directions = [1],
            body = body (float[2] a, float[2] next) => (float[2] b, float[2] out) {
                b = Sub(next, a)
                out = Identity(b)
            }>
    }""",
        8,
    )
    cases.add(model, {"lengths": ints(4, 1, 3), "s": data(rng, [3, 2]), "x": data(rng, [3, 4, 2])})


def test_split_edit_and_join(cases, rng):
    """With lengths and positions as constants the elements stay apart; as inputs they do not."""
    for _ in range(60):
        x = data(rng, random_shape(rng, (1, 4)))
        axis = int(rng.integers(-x.ndim, x.ndim))
        cuts = np.sort(rng.integers(0, x.shape[axis] + 1, rng.integers(1, 4)))
        pieces = np.split(x, cuts, axis)
        count = len(pieces)
        operands = {
            "lengths": ints(*(piece.shape[axis] for piece in pieces)),
            "taken": i64(rng.integers(-count, count)),
            "put": i64(rng.integers(-count, count + 1)),
            "erased": i64(rng.integers(-count - 1, count + 1)),
        }
        one = pieces[operands["taken"]]
        pieces.insert(operands["put"], -one)
        del pieces[operands["erased"]]
        feeds = {"x": x} | {name: value for name, value in operands.items() if rng.random() < 0.3}
        ports = [f"int64{'[?]' * value.ndim} {name}" for name, value in feeds.items() if name != "x"]
        model = parse(f"""({", ".join([f"{declared(rng, x)} x", *ports])}) => (one, all, length) {{
            pieces = SplitToSequence<axis = {axis}>(x, lengths)
            one = SequenceAt(pieces, taken)
            negated = Neg(one)
            longer = SequenceInsert(pieces, negated, put)
            shorter = SequenceErase(longer, erased)
            all = ConcatFromSequence<axis = {axis}>(shorter)
            length = SequenceLength(longer)
        }}""")
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(v, k) for k, v in operands.items() if k not in feeds
        )
        cases.add(model, feeds, oracle=given(one, np.concatenate(pieces, axis), i64(count + 1)), exact=True)


def test_unbind_and_stack(cases, rng):
    for _ in range(30):
        x = data(rng, random_shape(rng, (1, 4)))
        source, target = (int(rng.integers(-x.ndim, x.ndim)) for _ in range(2))
        model = parse(f"""({declared(rng, x)} x) => (y) {{
            one = Constant<value_int = 1>()
            pieces = SplitToSequence<axis = {source}, keepdims = 0>({pick(rng, "x", "x, one")})
            y = ConcatFromSequence<axis = {target}, new_axis = 1>(pieces)
        }}""")
        cases.add(model, {"x": x}, oracle=given(np.moveaxis(x, source, target)), exact=True)


def test_map_over_uneven_pieces(cases, rng):
    model = parse("""(float[2,?] x, int64 size) => (float[2,?] y) {
        pieces = SplitToSequence<axis = 1>(x, size)
        mapped = SequenceMap(pieces) <body = body (float[2,?] a) => (float[2,?] b) { b = Softmax(a) }>
        y = ConcatFromSequence<axis = 1>(mapped)
    }""")
    cases.add(model, *({"x": data(rng, [2, 7]), "size": i64(size)} for size in (1, 3, 7, 9)), oracle=reference)


def test_loop_fills_an_empty_sequence_and_reads_it_back(cases, rng):
    model = parse("""(int64 n, float[2,3] x) => (float[2,?,3] y) {
        empty = SequenceEmpty()
        zero = Constant<value_int = 0>()
        last = Constant<value_int = -1>()
        all = Loop(n, "", empty) <body = body (int64 i, bool c, seq(float[2,3]) s) => (bool d, seq(float[2,3]) t) {
            d = Identity(c)
            first = Equal(i, zero)
            next = If(first) <then_branch = a () => (float[2,3] u) { u = Identity(x) },
                else_branch = b () => (float[2,3] v) {
                    previous = SequenceAt(s, last)
                    v = Mul(previous, x)
                }>
            t = SequenceInsert(s, next)
        }>
        y = ConcatFromSequence<axis = 1, new_axis = 1>(all)
    }""")
    cases.add(model, *({"n": i64(n), "x": data(rng, [2, 3])} for n in (3, 1, 5)))
    assert_fails(cases, model, {"n": i64(0), "x": data(rng, [2, 3])}, "the sequence is empty")


def test_if_chooses_between_sequences_of_strings(cases):
    model = parse("""(bool c, string[?] x, string[?] y) => (string[?] z) {
        s = If(c) <then_branch = a () => (seq(string[?]) u) { u = SequenceEmpty<dtype = 8>() },
            else_branch = b () => (seq(string[?]) v) { v = SequenceConstruct(y, x) }>
        t = SequenceInsert(s, y)
        z = ConcatFromSequence<axis = 0>(t)
    }""")
    strings = {"x": np.array(["a", "longer"], object), "y": np.array(["ü"], object)}
    cases.add(model, *({"c": np.array(c), **strings} for c in (True, False)))


def test_optional_through_if(cases, rng):
    model = parse("""(bool c, bool read, float[2] x) => (bool has, float[2] y) {
        o = If(c) <then_branch = a () => (optional(float[2]) u) { u = Optional(x) },
            else_branch = b () => (optional(float[2]) v) { v = Optional<type: type_proto = float[2]>() }>
        same = Identity(o)
        has = OptionalHasElement(same)
        y = If(read) <then_branch = d () => (float[2] p) { p = OptionalGetElement(same) },
            else_branch = e () => (float[2] q) { q = Neg(x) }>
    }""")
    x = data(rng, [2])
    for present in (True, False):
        feeds = {"c": np.array(present), "read": np.array(present), "x": x}
        cases.add(model, feeds, oracle=given(present, x if present else -x))
    assert_fails(cases, model, {"c": np.array(False), "read": np.array(True), "x": x}, "the optional is empty")


@pytest.mark.parametrize("position", [2, -3, 2**62, -(2**63)])
def test_position_outside_a_sequence_fails(cases, rng, position):
    model = parse("(float[2] x, int64 at) => (float[2] y) { s = SequenceConstruct(x, x) y = SequenceAt(s, at) }")
    assert_fails(cases, model, {"x": data(rng, [2]), "at": i64(position)}, "the position is outside the sequence")


def test_invalid_containers_are_refused(cases):
    cases.refused(parse("(float[2] x, int64[2] i) => (s) { s = SequenceConstruct(x, i) }"), "float32", "int64")
    cases.refused(parse("(float[2] x) => (n) { n = SequenceLength(x) }"), "SequenceLength", "expected a sequence")
    cases.refused(parse("(float[2] x) => (y) { s = SequenceConstruct(x) y = Relu(s) }"), "Relu")


def test_operators_left_out_are_refused_with_the_reason(cases):
    cases.refused(parse("(uint8[9] x) => (y) { y = ImageDecoder(x) }", 20), "ImageDecoder", "codecs")


def test_resize_to_sizes_that_are_partly_computed(cases, rng):
    """As exported for position embeddings: some sizes come from a shape, and the others from arithmetic in floats."""
    model = parse("""(float[?,2,?,3] x, float[2] wanted) => (y) {
        kept = Shape<end = 2>(x)
        computed = Cast<to = 7>(wanted)
        sizes = Concat<axis = 0>(kept, computed)
        y = Resize<mode = "linear">(x, "", "", sizes)
    }""")
    cases.add(model, {"x": data(rng, [1, 2, 4, 3]), "wanted": np.float32([5, 6])})
