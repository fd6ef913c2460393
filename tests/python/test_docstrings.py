"""The docstrings are the Python reference, so every public name must have one."""

import ast
import dataclasses
import enum
import inspect
import itertools
import re
import types

import pytest

import swath
import swath.onnx_backend
import swath.ort


def prose(value):
    """A docstring, without the signature that nanobind puts first."""
    return re.sub(r"\A\w*\(.*\) -> .*", "", value.__doc__ or "").strip()


def fields(cls):
    """Those of a dataclass or an enum, each with the string that follows it in the source."""
    body = ast.parse(inspect.getsource(cls)).body[0].body
    for statement, after in itertools.pairwise([*body, None]):
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            yield target.id, after.value.value if isinstance(after, ast.Expr) else ""


def members(cls):
    has_fields = dataclasses.is_dataclass(cls) or issubclass(cls, enum.Enum)
    texts = dict(fields(cls)) if has_fields else {}
    for name, member in vars(cls).items():
        is_generated = has_fields or isinstance(member, types.WrapperDescriptorType)
        if not (name == "__init__" and is_generated):
            texts.setdefault(name, prose(member))
    for name, text in texts.items():
        if not name.startswith("_") or name in ("__init__", "__call__"):
            yield name, text


def docstrings(module):
    texts = {module.__name__: prose(module)}
    for name in getattr(module, "__all__", vars(module)):
        value = getattr(module, name)
        if name.startswith("_") or inspect.ismodule(value):
            continue
        texts[name] = prose(value)
        if inspect.isclass(value):
            # A dataclass without a docstring is given its signature as one.
            texts[name] = "" if texts[name].startswith(f"{name}(") else texts[name]
            texts |= {f"{name}.{member}": text for member, text in members(value)}
    return texts


@pytest.mark.parametrize(
    ("module", "examples"),
    [
        (swath, {"conv", "Error", "Conv.__init__", "Conv.__call__", "Model.inputs"}),
        (swath.ort, {"set_seed", "NodeArg.type", "ExecutionMode.ORT_PARALLEL"}),
        (swath.onnx_backend, {"run_model", "PreparedModel.__init__", "SwathBackend.prepare"}),
    ],
    ids=["swath", "ort", "onnx_backend"],
)
def test_every_public_name_has_a_docstring(module, examples):
    texts = docstrings(module)
    assert examples <= set(texts)
    assert [name for name, text in texts.items() if not text] == []
