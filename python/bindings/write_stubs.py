"""Writes the extension's type stubs beside it, given the folder that holds the built package."""

import sys
from pathlib import Path

from nanobind.stubgen import StubGen

sys.path.insert(0, sys.argv[1])
import swath  # noqa: E402
from swath import _swath  # noqa: E402

generator = StubGen(_swath)
generator.put(_swath)
# A function that may return its `out` argument is declared to return any object. To a type
# checker, `object` would instead forbid every use of the result.
text = generator.get().replace("-> object:", "-> Any:")
# The manual's reference is made from the stubs, and opens with the package's docstring.
text = f'"""{swath.__doc__}"""\n\n{text}'
Path(_swath.__file__).with_name("_swath.pyi").write_text(f"{text}\n__version__: str\n", "utf-8")
