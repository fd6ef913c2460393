"""Programs and pickles made with a release keep working. Additions pass; other changes fail."""

import ast
import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from record_release import NETWORK, answer, command_surface, examples, python_surface

import swath as sw

RELEASE = Path(__file__).parent / "0.1.0"
PASSES = (RELEASE / "passes.txt").read_text().split()


def recorded(name):
    lines = (RELEASE / name).read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def parameters(signature):
    """By name: the position or None, whether the name may be used, and the default or None."""
    given = ast.parse(f"def function{signature}: ...").body[0].args
    positional = given.posonlyargs + given.args
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    found = {
        argument.arg: (
            index if argument in positional else None,
            argument not in given.posonlyargs,
            default and ast.unparse(default),
        )
        for index, (argument, default) in enumerate(
            zip(positional + given.kwonlyargs, defaults, strict=True)
        )
    }
    rest = {"*": given.vararg, "**": given.kwarg}
    return found | {stars: (None, False, "") for stars in rest if rest[stars]}


def takes_the_same_calls(old, new):
    if not old or not new:
        return old == new
    before, now = parameters(old), parameters(new)
    for name, (position, by_name, default) in before.items():
        if name not in now:
            return False
        new_position, new_by_name, new_default = now.pop(name)
        if position not in (None, new_position) or default not in (None, new_default):
            return False
        if by_name and not new_by_name:
            return False
    return all(default is not None for _, _, default in now.values())


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        ("(x, y=1, *, z=2)", True),
        ("(x=0, y=1, z=2, w=3, *, v=4)", True),
        ("(x, y=1)", False),
        ("(x, y=2, *, z=2)", False),
        ("(x, y, *, z=2)", False),
        ("(x, *, y=1, z=2)", False),
        ("(x, /, y=1, *, z=2)", False),
        ("(x, w=0, y=1, *, z=2)", False),
        ("(a, y=1, *, z=2)", False),
        ("(x, y=1, *, z=2, w)", False),
        ("", False),
    ],
)
def test_the_comparison_tells_additions_from_changes(new, fits):
    assert takes_the_same_calls("(x, y=1, *, z=2)", new) == fits


def test_python_names_and_arguments():
    now = python_surface()
    broken = {
        name: (old, now.get(name))
        for name, old in recorded("python.txt").items()
        if name not in now or not takes_the_same_calls(old, now[name])
    }
    assert broken == {}


def takes_the_same_values(old, new):
    """For text such as "f32|bf16=f32": there may be more choices, and nothing else differs."""
    (old_choices, _, old_default), (choices, _, default) = old.partition("="), new.partition("=")
    return set(old_choices.split("|")) <= set(choices.split("|")) and old_default in ("", default)


def test_the_commands_flags():
    now = command_surface()
    broken = {
        flag: (old, now.get(flag))
        for flag, old in recorded("command.txt").items()
        if flag not in now or not takes_the_same_values(old, now[flag])
    }
    assert broken == {}


def state_of(runner):
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream)
    pickler.fast = True  # equal strings are written alike, whether or not they are one object
    pickler.dump(runner)
    return stream.getvalue()


@pytest.mark.parametrize("name", np.load(RELEASE / "answers.npz").files)
def test_pickles_open_whole_and_give_their_answers(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.onnx").write_bytes(NETWORK)
    opened = pickle.loads((RELEASE / f"{name}.pickle").read_bytes())
    fresh, given = examples(PASSES)[name]
    assert state_of(opened) == state_of(fresh)

    actual, expected = answer(opened, given), np.load(RELEASE / "answers.npz")[name]
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual, expected, rtol=1e-5 if actual.dtype.kind == "f" else 0)


@pytest.mark.parametrize("name", PASSES)
def test_every_pass_may_still_be_disabled(name):
    x = np.ones((1, 2, 1, 1), np.float32)
    assert answer(sw.Model(NETWORK, disabled_passes=[name]), {"x": x}).ravel().tolist() == [7, 0]
