"""Cuts a failing model down to the few nodes that show its fault."""

import contextlib
from itertools import chain

import onnx
from onnx import helper

from .builder import SAMPLES, Value
from .compare import reference
from .editing import copy_of, pruned, replace, subgraphs, with_outputs


def smaller_models(model, samples):
    """Models that end earlier, and then models that start later."""
    graph = model.graph
    inner = [name for node in graph.node for name in node.output]
    outputs = [output.name for output in graph.output]
    for kept in [[name] for name in inner] + [outputs[1:], outputs[:-1]]:
        if kept and kept != outputs:
            yield pruned(with_outputs(model, kept), samples)
    results = reference(with_outputs(model, inner), samples)
    for node in reversed(graph.node):
        if set(node.output) & set(outputs):
            continue
        later = copy_of(model)
        replace(later.graph.node, (other for other in graph.node if other.output != node.output))
        fed = [dict(feeds) for feeds in samples]
        for name in node.output:
            arrays = [results[i * len(inner) + inner.index(name)] for i in range(SAMPLES)]
            value = Value(name, arrays[0].dtype, [array.shape for array in arrays])
            later.graph.input.append(value.declared())
            for feeds, array in zip(fed, arrays, strict=True):
                feeds[name] = array
        yield pruned(later, fed)


def inner_nodes(graph):
    for node in graph.node:
        for subgraph in subgraphs(node):
            yield from subgraph.node
            yield from inner_nodes(subgraph)


def simpler_subgraphs(model, samples):
    """Models in which a node of a branch or a body passes its first input on."""
    for index, node in enumerate(inner_nodes(model.graph)):
        if node.op_type in ("Identity", "If", "Loop") or len(node.output) > 1:
            continue
        simpler = copy_of(model)
        bypass = helper.make_node("Identity", node.input[:1], node.output)
        list(inner_nodes(simpler.graph))[index].CopyFrom(bypass)
        simpler, fed = pruned(simpler, samples)
        # The shapes or the types may no longer fit.
        with contextlib.suppress(Exception):
            onnx.shape_inference.infer_shapes(simpler, check_type=True, strict_mode=True)
            reference(simpler, fed)
            yield simpler, fed


def shrink(judge, model, samples, kind):
    """A smaller model with a fault of that kind, and its inputs."""
    while True:
        for smaller in chain(smaller_models(model, samples), simpler_subgraphs(model, samples)):
            fault = judge(*smaller)
            if fault and fault[0] == kind:
                model, samples = smaller
                break
        else:
            return model, samples


def outline(model):
    """As text, with the values of small constants only."""
    model = copy_of(model)
    graph = model.graph
    large = [x for x in graph.initializer if len(x.raw_data) > 32]
    graph.input.extend(helper.make_tensor_value_info(x.name, x.data_type, x.dims) for x in large)
    replace(graph.initializer, (x for x in graph.initializer if x not in large))
    return onnx.printer.to_text(model)


def report(judge, seed, model, samples):
    """Empty if the model has no fault."""
    fault = judge(model, samples)
    if fault is None:
        return ""
    model, samples = shrink(judge, model, samples, fault[0])
    return f"seed {seed}: {': '.join(judge(model, samples) or fault)}\n{outline(model)}"
