"""Sphinx's settings for the manual and the reference. `./dev docs` builds the site.

The source folder is the repository's root, so that a link means the same here as on GitHub.
"""

import __future__

import itertools
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from sphinx.util import logging

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "build/release/python/swath"
XML = ROOT / "build/docs/xml"

project = html_title = "Swath"
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/**.md", "docs/reference/*.rst"]
exclude_patterns = [".*", "build"]
extensions = ["breathe", "myst_parser", "sphinx.ext.autodoc"]
myst_heading_anchors = 4
smartquotes = False  # they would turn `--flag` into a dash

html_theme = "furo"
html_static_path = html_css_files = ["site.css"]
html_show_copyright = html_copy_source = False
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 90

breathe_projects = {"swath": XML}
breathe_default_project = "swath"
breathe_default_members = ("members",)
breathe_domain_by_file_pattern = {"*/c_api.h": "c"}
breathe_show_include = False

default_role = "literal"
autodoc_default_options = {"members": True, "special-members": "__call__"}
autodoc_member_order = "bysource"
autoclass_content = "both"


def package_from_stubs() -> ModuleType:
    """`swath` as plain Python functions and classes, since autodoc cannot read nanobind's."""
    stubs = PACKAGE / "_swath.pyi"
    package = ModuleType("swath")
    package.__file__, package.__path__ = str(stubs), [str(PACKAGE)]
    # Left undefined, `ArrayLike` is shown by its name, and not as the long union behind it.
    text = stubs.read_text("utf-8").replace("numpy.typing.", "")
    exec(compile(text, stubs, "exec", __future__.annotations.compiler_flag), vars(package))
    vars(package)["__all__"] = re.findall(r"(?m)^(?:def|class) (\w+)", text)  # keeps their order
    return package


sys.modules["swath"] = package_from_stubs()


def name_anonymous_enums(app: Any) -> None:
    """Doxygen leaves the C header's enums without a name, and Sphinx wants `@` and a number."""
    path = XML / "c__api_8h.xml"
    numbers = itertools.count()
    text = re.sub(
        "<name></name>", lambda _: f"<name>@{next(numbers)}</name>", path.read_text("utf-8")
    )
    path.write_text(text, "utf-8")


def add_sidebar(app: Any, page: str, source: list[str]) -> None:
    """The README is the front page, but GitHub would show a `toctree` in it as text."""
    if page == root_doc:
        source[0] += f"\n```{{eval-rst}}\n{(ROOT / 'docs/sidebar.rst').read_text('utf-8')}```\n"


def check_that_every_header_is_shown(app: Any, environment: Any) -> None:
    pages = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.rst"))
    shown = re.findall(r"doxygenfile:: (\S+)", pages)
    for header in ROOT.glob("include/swath/*.h"):
        if header.name not in {*shown, "int128.h"}:  # which has no public name
            logging.getLogger(__name__).warning(f"no page in docs/reference/ shows {header.name}")


def setup(app: Any) -> None:
    app.connect("builder-inited", name_anonymous_enums)
    app.connect("source-read", add_sidebar)
    app.connect("env-check-consistency", check_that_every_header_is_shown)
