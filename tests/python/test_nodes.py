"""What ONNX's node cases leave out: older operator sets, control flow as exporters write it, and
which nodes cost a run nothing."""

import numpy as np
import pytest
from onnx_models import expect_as_onnx_runtime, floats, load, parse, steps

import swath as sw

X = floats(2, 4, 1, 6)


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (7, "y = Slice<starts = [1, -4], ends = [100, -1], axes = [1, 3]>(x)"),
        (7, "a, y = Split<axis = 3, split = [2, 4]>(x)"),
        (7, "a, y = Split<axis = 1>(x)"),
        (7, "y = Squeeze(x)"),
        (11, "y = Squeeze<axes = [-2]>(x)"),
        (11, "y = Unsqueeze<axes = [-1, 0]>(x)"),
        (7, "y = Pad<pads = [0, 1, 0, 2, 1, 0, 0, -1], value = 1.5>(x)"),
        (7, 'y = Pad<pads = [0, 0, 0, 2, 0, 3, 0, 1], mode = "reflect">(x)'),
        (7, "y = Dropout<ratio = 0.5>(x)"),
        (7, "y = Clip<min = -0.5, max = 0.25>(x)"),
        (7, "y = Softmax(x)"),
        (11, "y = LogSoftmax<axis = 2>(x)"),
        (11, "y = Hardmax<axis = 1>(x)"),
        (7, "y = ReduceSum<axes = [1, 3], keepdims = 0>(x)"),
        (13, "y = ReduceMean<axes = [-1]>(x)"),
        (7, "y, i = TopK<k = 2>(x)"),
        (7, "y = Flatten<axis = 4>(x)"),
        (7, "y = Upsample<scales = [1.0, 1.0, 2.0, 3.0]>(x)"),
        (7, "y = BatchNormalization<spatial = 1>(x, c, c, c, c)"),
        (7, "y = MaxPool<kernel_shape = [1, 2]>(x)"),
        (7, "y = AveragePool<kernel_shape = [1, 3], pads = [0, 1, 0, 1]>(x)"),
        (7, "y = DepthToSpace<blocksize = 2>(x)"),
    ],
)
def test_older_operator_sets(opset, nodes):
    channels = np.arange(1, 5, dtype=np.float32)
    model = parse(f"(float[2, 4, 1, 6] x) => (y) {{ {nodes} }}", opset=opset, c=channels)
    expect_as_onnx_runtime(model, {"x": X})


def test_shape_arithmetic_and_views_cost_nothing():
    model = parse(
        """(float[n, 4, h, w] x) => (y) {
            shape = Shape(x)
            n = Gather(shape, zero)
            leading = Unsqueeze(n, zeros)
            target = Concat<axis = 0>(leading, rest)
            grouped = Reshape(x, target)
            swapped = Transpose<perm = [0, 2, 1]>(grouped)
            a, b = Split<axis = 2, num_outputs = 2>(swapped)
            column = Squeeze(b, twos)
            cut = Slice(column, ones, ends, ones, twos)
            row = Gather(cut, zero)
            flat = Flatten(row)
            wide = Expand(flat, twos)
            y = Neg(wide)
        }""",
        zero=0,
        zeros=[0],
        ones=[1],
        twos=[2],
        ends=[2**63 - 1],
        rest=[2, -1],
    )
    samples = [{"x": X}, {"x": floats(1, 4, 3, 3)}]
    assert steps(expect_as_onnx_runtime(model, *samples), samples[0]) == ["Neg"]


def test_shapes_that_depend_on_data():
    model = parse(
        """(float[n] x) => (y, count) {
            mask = Greater(x, limit)
            where = NonZero(mask)
            picked = Gather(x, where)
            doubled = Add(picked, picked)
            y = Concat<axis = 1>(doubled, picked)
            count = Size(y)
        }""",
        limit=np.float32(0.5),
    )
    samples = [floats(9), floats(9, seed=1), np.zeros(9, np.float32), floats(40), floats(0)]
    expect_as_onnx_runtime(model, *({"x": x} for x in samples))


BRANCHES = """
    doubled = Add(x, x)
    r, same = If(c) <
        then_branch = t () => (float[?] a, float[?] b) {
            joined = Concat<axis = 0>(doubled, x)
            a = If(c) <then_branch = tt () => (float[?] m) { m = Mul(joined, w) },
                       else_branch = te () => (float[?] n) { n = Identity(joined) }>
            b = Identity(doubled)
        },
        else_branch = e () => (float[?] d, float[?] f) {
            d = Neg(x)
            f = Constant<value_floats = [7.0]>()
        }>
    y = Abs(r)
"""


def test_a_branch_chosen_by_data():
    model = parse(f"(float[n] x, bool c) => (y, same) {{ {BRANCHES} }}", w=np.float32(3))
    choices = [(3, True), (3, False), (5, True), (3, True)]
    expect_as_onnx_runtime(model, *({"x": floats(n), "c": np.array(c)} for n, c in choices))


def test_a_branch_chosen_by_shapes_becomes_part_of_the_plan():
    graph = f"(float[n] x) => (y, same) {{ size = Size(x) c = Greater(size, three) {BRANCHES} }}"
    samples = [{"x": floats(n)} for n in (5, 2, 4, 5)]
    model = expect_as_onnx_runtime(parse(graph, w=np.float32(3), three=3), *samples)
    assert "If" not in steps(model, samples[0])
    assert "Concat" in steps(model, samples[0]) and "Concat" not in steps(model, samples[1])


def test_a_branch_that_would_fail_does_no_harm_until_it_is_taken():
    model = load(
        parse(
            """(bool c) => (y) {
                y = If(c) <then_branch = t () => (a) { a = Reshape(w, five) },
                           else_branch = e () => (b) { b = Identity(w) }>
            }""",
            w=floats(3),
            five=[5],
        )
    )
    assert model.run({"c": False})["y"].shape == (3,)
    with pytest.raises(sw.Error, match=r"If.*Reshape.*cannot reshape float32\[3\] to \[5\]"):
        model.run({"c": True})


def test_a_loop_that_grows_its_state_and_stops_itself():
    model = parse(
        """(int64 most, bool start, float[n] x) => (y, sums) {
            y, sums = Loop(most, start, x) <
                body = b (int64 i, bool go, float[?] state)
                      => (bool more, float[?] next, float sum) {
                    next = Concat<axis = 0>(state, x)
                    sum = ReduceSum<keepdims = 0>(next)
                    size = Size(next)
                    more = Less(size, ten)
                }>
        }""",
        ten=10,
    )
    runs = [(100, True), (2, True), (0, True), (5, False)]
    expect_as_onnx_runtime(
        model, *({"most": np.array(m), "start": np.array(s), "x": floats(3)} for m, s in runs)
    )


def test_sequences_inside_a_graph():
    model = parse(
        """(float[n, 3] x) => (y, last, length) {
            rows = SplitToSequence<keepdims = 0>(x)
            count = SequenceLength(rows)
            none = SequenceEmpty()
            squares = Loop(count, yes, none) <
                body = b (int64 i, bool go, seq(float[3]) s) => (bool more, seq(float[3]) t) {
                    more = Identity(go)
                    row = SequenceAt(rows, i)
                    square = Mul(row, row)
                    t = SequenceInsert(s, square, zero)
                }>
            y = ConcatFromSequence<axis = 1, new_axis = 1>(squares)
            shorter = SequenceErase(squares)
            length = SequenceLength(shorter)
            last = SequenceAt(shorter, back)
        }""",
        yes=True,
        zero=0,
        back=-1,
    )
    ours = expect_as_onnx_runtime(model, {"x": floats(4, 3)}, {"x": floats(2, 3)})
    with pytest.raises(sw.Error, match="position is -1, but the sequence has 0 tensors"):
        ours.run({"x": floats(1, 3)})
    with pytest.raises(sw.Error, match="'rows' is a sequence"):
        ours.run({"x": floats(2, 3)}, outputs=["rows"])


def test_scan_along_other_axes_and_backwards():
    model = parse(
        """(float[2] start, float[2, n] x) => (end, y) {
            end, y = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
                          scan_output_axes = [-1], scan_output_directions = [1],
                          body = b (float[2] sum, float[2] item) => (float[2] next, float[2] out) {
                next = Add(sum, item)
                out = Mul(next, start)
            }>(start, x)
        }"""
    )
    expect_as_onnx_runtime(model, *({"start": floats(2), "x": floats(2, n)} for n in (5, 1)))


@pytest.mark.parametrize(
    ("batch", "groups", "width"), [(1, 2, 58), (2, 2, 5), (2, 3, 20), (1, 8, 6)]
)
def test_a_channel_shuffle_is_one_copy(batch, groups, width):
    channels = groups * width
    model = parse(
        f"""(float[{batch}, 7, 9, {channels}] pixels) => (y) {{
            x = Transpose<perm = [0, 3, 1, 2]>(pixels)
            grouped = Reshape(x, apart)
            swapped = Transpose<perm = [0, 2, 1, 3, 4]>(grouped)
            shuffled = Reshape(swapped, together)
            last = Transpose<perm = [0, 2, 3, 1]>(shuffled)
            y = Reshape(last, flat)
        }}""",
        apart=[batch, groups, width, 7, 9],
        together=[batch, channels, 7, 9],
        flat=[-1],
    )
    feeds = {"pixels": floats(batch, 7, 9, channels)}
    # The last Reshape would copy too, unless the shuffle left its result channels-last.
    assert steps(expect_as_onnx_runtime(model, feeds), feeds) == ["Reshape"]
