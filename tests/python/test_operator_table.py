"""The table in docs/onnx-operators.md comes from the code. Running this file rewrites it."""

import re
from collections import defaultdict
from pathlib import Path

import swath as sw

PAGE = Path(__file__).resolve().parents[2] / "docs/onnx-operators.md"
HEADER = "| Oldest opset | Operators |\n|---|---|\n"


def updated_page():
    by_opset = defaultdict(list)
    for name, opset in sorted(sw.supported_operators().items()):
        by_opset[opset].append(name)
    rows = "".join(f"| {opset} | {', '.join(by_opset[opset])} |\n" for opset in sorted(by_opset))
    page, tables = re.subn(re.escape(HEADER) + r"(\|.*\n)*", HEADER + rows, PAGE.read_text("utf-8"))
    assert tables == 1
    return page


def test_the_table_of_operators_is_current():
    assert PAGE.read_text("utf-8") == updated_page(), f"to update it: python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
