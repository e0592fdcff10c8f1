PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint test-oldest test-anndata test-nextflow lint-nextflow test-container

demo: $(INSTALLED)
	$(BIN)/lmphos run examples/made_up_search.mzTab --fasta examples/proteins.fasta --outdir demo

test: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	.venv-oldest/bin/pip install --quiet uv
	.venv-oldest/bin/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --editable '.[dev]'
	.venv-oldest/bin/pytest

test-anndata: $(INSTALLED) .venv-anndata
	PYTHONPATH=.venv-anndata $(BIN)/pytest tests/exports/test_hand_offs.py

test-nextflow: $(INSTALLED)
	$(BIN)/pytest nextflow/tests --ignore nextflow/tests/lint

lint-nextflow: $(INSTALLED) .venv-nf-core/bin/nf-core
	NF_CORE=$(CURDIR)/.venv-nf-core/bin/nf-core $(BIN)/pytest --capture=no nextflow/tests/lint

test-container:
	containers/test

# Apart, since anndata would hold every other test to an older pandas.
.venv-anndata:
	$(PYTHON) -m pip install --quiet --no-compile --target $@ 'anndata>=0.12'

# GitPython 3.3 needs a newer git than Debian 12 has.
.venv-nf-core/bin/nf-core:
	$(PYTHON) -m venv .venv-nf-core
	.venv-nf-core/bin/pip install --quiet nf-core==4.2.1 'gitpython<3.2'

$(INSTALLED): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
