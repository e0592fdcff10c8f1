channels:
  - conda-forge
dependencies:
  - conda-forge::python=3.12
  - pip=25.2
  - pip:
      # No registry holds lmphos, so it is never asked for by name: LMPHOS_WHEELS is the folder
      # that `pip wheel --no-deps` wrote to.
      - lmphos @ file://${LMPHOS_WHEELS}/lmphos-0.1.0-py3-none-any.whl ; python_version == "3.12"
