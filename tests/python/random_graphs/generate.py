"""Grows a graph from the pieces in this folder, and from If and Loop around them."""

import numpy as np

from . import layers, movement, spelled_out
from .builder import SAMPLES, Builder, make_graph, need
from .editing import pruned
from .layers import quantized


def same_shape(g, x):
    """A few pieces that leave the shape as it is, which a branch or a body needs."""
    for _ in range(g.between(0, 3)):

        def keeping_shape(x=x):
            y = grow(g, x)
            need(y.shapes == x.shapes)
            return y

        x = next(filter(None, (g.attempt(keeping_shape) for _ in range(6))), x)
    return x


def condition(g, x):
    source = g.pick("shape", "shape", "input", "constant")
    if source == "constant":
        return g.constant(g.chance(0.5))
    if source == "input":
        return g.input(*(np.array(g.chance(0.5)) for _ in range(SAMPLES)))
    sizes = [np.prod(shape, dtype="i8") for shape in x.shapes]
    return g("Greater", g("Size", x), g.constant(g.pick(0, *sizes), "i8"))


def branch(g, x):
    need(g.depth < 2)
    bodies = {}
    count = g.pick(1, 1, 2)
    for name in ("then_branch", "else_branch"):
        with g.subgraph() as nodes:
            results = [same_shape(g, x) for _ in range(count)]
            results = [g("Add", y, x) if g.chance(0.4) else g("Identity", y) for y in results]
            bodies[name] = make_graph(nodes, [], results)
    results = [g.fresh(x.dtype, x.shapes) for _ in range(count)]
    g.add("If", [condition(g, g.pick(*g.values))], results, **bodies)
    g.values.extend(results[1:])
    return results[0]


def layer_before_branch(g, x):
    """The planner puts a branch in line, where its first layer meets the one before the If."""
    g.values.append(layers.convolution(g, x))
    return branch(g, g.values[-1])


def loop(g, x):
    need(g.depth < 2 and x.size * 3 <= g.most_elements and x.rank < 5)
    # The second carried value is passed on unchanged, as exporters do with weights.
    is_matrix = g.chance(0.5)
    unchanged = layers.weights(g, [x.fixed(-1)] * 2, x.fixed(-1), 1) if is_matrix else g.like(x)
    scalars = [()] * SAMPLES
    arguments = [g.fresh("i8", scalars), g.fresh(bool, scalars)]
    arguments += [g.fresh(value.dtype, value.shapes) for value in (x, unchanged)]
    _, going, state, kept = arguments
    with g.subgraph() as nodes:
        g.values.append(state)
        state = g("Tanh", same_shape(g, g("MatMul" if is_matrix else "Add", state, kept)))
        passed_on = g("Identity" if g.chance(0.8) else "Neg", kept)
        piled = g("Identity", g.like(state))
        body = make_graph(nodes, arguments, [g("Identity", going), state, passed_on, piled])
    trips = g.between(1, 3)
    count = g.pick(g.constant(trips, "i8"), g.input(*[np.array(trips, "i8")] * SAMPLES))
    results = [g.fresh(value.dtype, value.shapes) for value in (x, unchanged)]
    results.append(g.fresh(x.dtype, [(trips, *shape) for shape in x.shapes]))
    g.add("Loop", [count, g.constant(True), x, unchanged], results, body=body)
    g.values.extend(results[1:])
    return results[0]


# Each piece, with how often it is drawn in a small graph and in one with tensors for bands.
PIECES = {
    layers.convolution: (10, 30),
    layers.fully_connected: (4, 0),
    layers.dynamically_quantized: (1, 0),
    layers.batch_norm: (1, 0),
    layers.scaling: (1, 0),
    layers.residual: (3, 2),
    layers.activation: (2, 1),
    layers.pool: (3, 4),
    layers.squeeze_and_excite: (1, 0),
    layers.norm_before_convolution: (1, 0),
    spelled_out.gated_activation: (2, 0),
    spelled_out.layer_norm: (2, 0),
    spelled_out.adaptive_norm: (1, 0),
    spelled_out.snake: (1, 0),
    spelled_out.softmax: (1, 0),
    spelled_out.attention: (3, 0),
    movement.concat: (6, 2),
    movement.split: (2, 1),
    movement.sliced: (1, 1),
    movement.transpose: (2, 0),
    movement.pad: (1, 1),
    movement.reshape: (3, 0),
    movement.resize: (1, 0),
    movement.expand: (1, 0),
    movement.cut_by_data: (1, 1),
    branch: (2, 2),
    layer_before_branch: (0, 10),
    loop: (1, 0),
}
LARGE = 800_000


def grow(g, x):
    weights = [often[g.most_elements == LARGE] for often in PIECES.values()]
    piece = g.random.choices(list(PIECES), weights)[0]
    g.values.append(quantized(g, piece(g, x)))
    return g.values[-1]


def first_shapes(g):
    if g.chance(0.06):
        g.most_elements = LARGE
        shape, free = [1, g.pick(24, 32), g.between(100, 150), g.between(120, 140)], [2]
    elif g.chance(0.65):
        channels = g.pick(1, 3, 4, 8, 16, g.between(1, 36))
        shape, free = [g.pick(1, 1, 2), channels, g.between(1, 18), g.between(1, 18)], [0, 2, 3]
    else:
        shape = [g.pick(1, 2, g.between(1, 20)) for _ in range(g.between(0, 2))]
        shape, free = [*shape, g.pick(1, 16, g.between(1, 40))], range(len(shape))
    changes = [axis in free and g.chance(0.3) for axis in range(len(shape))]
    return [shape, [n + change * g.between(1, 3) for n, change in zip(shape, changes, strict=True)]]


def random_graph(seed):
    """A model, and the sets of inputs to run it on."""
    g = Builder(seed)
    x = g.float_input(first_shapes(g))
    g.values.append(g.attempt(lambda: quantized(g, x)) or x)
    left = g.between(1, 6 if g.most_elements == LARGE else 10)
    while left > 0:
        left -= g.attempt(lambda: grow(g, g.any_value())) is not None
    outputs = [g.values[-1]] + [g.pick(*g.values) for _ in range(g.pick(0, 0, 1, 2))]
    return pruned(g.model(list(dict.fromkeys(outputs))), g.feeds)
