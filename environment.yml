# Create it from this folder: conda env create -f environment.yml
name: corrlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - jupyterlab>=4,<5
  - pip:
      - -e .[dev]
