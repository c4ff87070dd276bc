# Create it from this folder: conda env create -f environment.yml
name: corrlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - nodejs  # its npm fetches the explorer's two scripts when the book is built
  - pip
  - jupyterlab>=4,<5
  - pip:
      - -e .[dev]
