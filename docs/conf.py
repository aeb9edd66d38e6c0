"""Build the site with ``sphinx-build -W docs docs/_build``."""

project = "sktime-bel"
copyright = "2026, the sktime_bel developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = project
exclude_patterns = ["_build"]
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
