"""The rules that every public Python name follows."""

import inspect
import re
from pathlib import Path

import swath as sw

HEADERS = Path(__file__).parents[2] / "include" / "swath"
PUBLIC = {
    name: value
    for name, value in vars(sw).items()
    if not name.startswith("_") and not inspect.ismodule(value)
}


def test_every_name_is_also_in_cpp():
    code = "".join(re.sub("//.*", "", path.read_text("utf-8")) for path in HEADERS.glob("*.h"))
    declared = set(re.findall(r"(\w+)(?:\(| \{| : )", code))
    assert len(PUBLIC) > 50
    assert set(PUBLIC) - declared == set()


def test_whatever_computes_takes_a_context():
    def signature(value):
        return (value.__init__ if inspect.isclass(value) else value).__doc__.partition("\n")[0]

    computing = {
        name: value
        for name, value in PUBLIC.items()
        if not inspect.isclass(value) or {"__call__", "run"} & set(vars(value))
    }
    without = {name for name, value in computing.items() if "context:" not in signature(value)}
    assert without == {
        "DeviceOperator",
        "FrameTransform",
        "Session",
        "cpu_info",
        "devices",
        "inspect",
        "pass_names",
        "supported_operators",
    }
