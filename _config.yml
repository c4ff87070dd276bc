title: Predicting correlations from names
author: the corrlib contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [_build, ".*", "**.ipynb_checkpoints"]

execute:
  # The committed outputs are the book, so building needs no corpus. nbval keeps them true.
  execute_notebooks: "off"
  stderr_output: show  # the tests allow only corrlib's own warnings

bibtex_bibfiles: [book/references.bib]

sphinx:
  local_extensions:
    citations: book/extensions
    explorer: book/extensions
    mathml: book/extensions
    usage: book/extensions
    website: book/extensions
  config:
    # In place of Jupyter Book's list, whose Thebe extension breaks a script on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx_multitoc_numbering
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - citations
      - explorer
      - mathml
      - usage
      - website
    html_math_renderer: mathml
    bibtex_reference_style: round
    bibtex_default_style: plain
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_google_docstring: false
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_use_param: false
    napoleon_use_rtype: false
    default_role: code
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      home_page_in_toc: false  # the explorer comes first, and the title leads home
      navbar_persistent: []  # the sidebar has the search field
    html_context: {default_mode: auto}
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    # The pages that search offers first for these words.
    search_terms:
      book/explorer: [heat map, heatmap, sample size, correlation matrix]
      book/infilling: [Excel, heat map, heatmap, correlation matrix, MASEM]
      book/your_study: [sample size, power, power analysis, preregistration]
      book/reference/files: [Excel, xlsx, spreadsheet, CSV, SPSS]
    copybutton_prompt_text: "$ "
