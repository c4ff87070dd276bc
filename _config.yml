title: Predicting correlations from names
author: the corrlib contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [_build, ".*", "**.ipynb_checkpoints"]

execute:
  # The committed outputs are the book, so building needs no corpus. nbval keeps them true.
  execute_notebooks: "off"
  stderr_output: warn

bibtex_bibfiles: [book/references.bib]

sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon]
  config:
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_use_param: false
    napoleon_use_rtype: false
    default_role: code
    myst_heading_anchors: 3
    html_static_path: [book/_static]
    html_css_files: [book.css]
