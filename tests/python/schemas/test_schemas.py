"""Sweeps each version of each operator's schema. What ONNX Runtime runs, Swath runs with the same
answer, or else `inspect` says that it will not. SWATH_CASES=Conv-11-7 runs one case alone."""

import os
import re
import warnings
from collections import defaultdict

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from schema_cases import TYPES, make_case
from schema_exceptions import DEPARTURES, LIMITS
from schema_fused_recipes import fused_schemas
from schema_peer import Peer
from schema_recipes import RANDOM, RECIPES

import swath as sw

# Every operator of the default domain must have a recipe.
OPERATORS = {
    op: since for op, since in sw.supported_operators().items() if "." not in op or op in RECIPES
}
SCHEMAS = defaultdict(list)
for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: s.since_version):
    if schema.domain == "":
        SCHEMAS[schema.name].append(schema)
for op, schema in fused_schemas(set(OPERATORS) - set(SCHEMAS)).items():
    SCHEMAS[op].append(schema)

# Relative to the larger of an element and 1. These allow for a few roundings to the type, and for
# ONNX Runtime's approximations, which it also uses for some float64 operators.
TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2, "float32": 1e-4, "float64": 1e-5}
CHOSEN = os.environ.get("SWATH_CASES")
ONE_THREAD = sw.Context(threads=1)


def cases_of(op, rounds):
    schemas = SCHEMAS[op]
    ends = [schema.since_version - 1 for schema in schemas[1:]] + [0]
    for schema, end in zip(schemas, ends, strict=True):
        if max(schema.since_version, end) < OPERATORS[op]:
            continue
        types = [len(set(c.allowed_type_strs) & set(TYPES)) for c in schema.type_constraints]
        options = len(schema.attributes) + len(schema.inputs) + len(schema.outputs)
        count = max(2 * max(types, default=0), 7 + 4 * options)
        for number in range(rounds.start * count, rounds.stop * count):
            if CHOSEN in (None, op, f"{op}-{schema.since_version}-{number}"):
                yield make_case(schema, max(schema.since_version, end), number, RECIPES[op])


def difference(actual, expected, *, is_random=False):
    """None if two lists of outputs agree. Random ones need only have the same type and shape."""
    for ours, theirs in zip(actual, map(np.asarray, expected), strict=True):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return f"{ours.dtype}{list(ours.shape)} for {theirs.dtype}{list(theirs.shape)}"
        if is_random:
            continue
        if tolerance := TOLERANCES.get(ours.dtype.name):
            wide = [x.astype(np.float64) for x in (ours, theirs)]
            wrong = ~np.isclose(*wide, rtol=tolerance, atol=tolerance, equal_nan=True)
        else:
            wrong = ours != theirs
        if wrong.any():
            return f"{ours[wrong][:4]} for {theirs[wrong][:4]}"
    return None


def run_reference(case):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ReferenceEvaluator(onnx.load_from_string(case.model())).run(None, case.feeds)


def run_swath(case, model):
    """The outputs, or the reason why there are none."""
    try:
        outputs = sw.Model(model, context=ONE_THREAD).run(case.feeds)
    except sw.Error as error:
        return str(error)
    return [outputs[name] for name in case.read]


def problems_in(model, path):
    path.write_bytes(model)
    return sw.inspect(path).problems


def check(case, peer, path):
    """Returns whether there was an answer to compare with, and what is wrong."""
    # ONNX Runtime lets outputs that are not read share their memory, so it is given them all.
    peer.ask(case.model(case.named), case.feeds)
    model = case.model()
    actual = run_swath(case, model)
    runs = not isinstance(actual, str)
    problems = problems_in(model, path)
    if runs:
        problems += problems_in(case.model(free=True), path)
    expected = peer.answer()
    if runs and problems:
        return False, f"it runs, but inspect says {problems}"
    if not runs and not problems and len(case.feeds) <= 1:
        return False, f"inspect does not foresee that {actual}"
    if isinstance(expected, str):
        if runs and "till opset" in expected and case.flavor == "plain":  # too new for it
            return True, difference(actual, run_reference(case), is_random=case.op in RANDOM)
        return False, None
    expected = [expected[case.named.index(name)] for name in case.read]
    departure = next((departure for departure in DEPARTURES if departure.covers(case)), None)
    if departure and not departure.has_reference:
        return False, None
    if not runs:
        if not any(re.search(limit, actual) for limit in LIMITS):
            return False, f"refused: {actual}"
        return False, None if problems else f"inspect does not foresee that {actual}"
    expected = run_reference(case) if departure else expected
    return True, difference(actual, expected, is_random=case.op in RANDOM)


@pytest.fixture(scope="module")
def peer():
    peer = Peer()
    yield peer
    peer.close()


@pytest.mark.parametrize("rounds", [range(1), pytest.param(range(1, 3), marks=pytest.mark.full)])
@pytest.mark.parametrize("op", OPERATORS)
def test_schema(op, rounds, peer, tmp_path):
    failures, comparisons = [], 0
    for case in cases_of(op, rounds):
        compared, failure = check(case, peer, tmp_path / "case.onnx")
        comparisons += compared
        if failure:
            failures.append(f"{case}\n    {failure}")
    assert not failures, "\n".join([f"{len(failures)} cases fail:", *failures[:10]])
    assert comparisons >= 4 or CHOSEN, "ONNX Runtime runs next to none of the recipe's cases"
