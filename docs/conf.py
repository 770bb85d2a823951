"""Sphinx's settings. Build the site with `python -m baselines.site`."""

from typing import Any

from sphinx.application import Sphinx

import carrace_gym

project, release = "carrace-gym", carrace_gym.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
suppress_warnings = ["toc.not_included"]  # files that the pages link to are not in the contents
myst_heading_anchors, smartquotes = 3, False

default_role, add_module_names = "code", False
autodoc_typehints, autodoc_member_order = "none", "bysource"
autodoc_default_options = {"members": True}
napoleon_use_ivar, napoleon_use_rtype = True, False
napoleon_numpy_docstring = False  # or each docstring is parsed twice
toc_object_entries_show_parents = "hide"

html_theme, html_title = "furo", "carrace-gym"
html_static_path, html_css_files, html_extra_path = ["site.css"], ["site.css"], ["replays"]
html_copy_source = html_show_copyright = html_use_index = False
html_show_search_summary = False  # a page that is opened from disk may not fetch another


def _give_no_type(app: Sphinx, what: str, name: str, obj: Any, _: Any, lines: list[str]) -> None:
    """Napoleon takes all before a property's first colon for its type, so ours begin with one."""
    if what in ("property", "attribute") and lines:
        lines[0] = f": {lines[0]}"


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", _give_no_type, priority=0)  # before Napoleon
