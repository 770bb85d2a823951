"""Sphinx's settings. Build the site with `python -m baselines.site`."""

import carrace_gym

project, release = "carrace-gym", carrace_gym.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
suppress_warnings = ["toc.not_included"]  # files that the pages link to are not in the contents
myst_heading_anchors, smartquotes = 3, False

default_role, add_module_names = "code", False
autodoc_typehints, autodoc_member_order = "none", "bysource"
autodoc_default_options = {"members": True}
napoleon_use_ivar, napoleon_use_rtype = True, False
toc_object_entries_show_parents = "hide"

html_theme, html_title = "furo", "carrace-gym"
html_static_path, html_css_files, html_extra_path = ["site.css"], ["site.css"], ["replays"]
html_copy_source = html_show_copyright = html_use_index = False
html_show_search_summary = False  # a page that is opened from disk may not fetch another
