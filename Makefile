PYTHON ?= python3
BIN := .venv/bin

# Each worker is a process with its own BLAS, so more threads would only get in each other's way.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PIP_INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: report explore proofs test lint bench install lock

report: .venv/installed
	$(BIN)/softdeep report --out report

explore: .venv/installed-explore
	$(BIN)/softdeep explore

test: .venv/installed-dev
	$(ONE_THREAD) $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -rs

# Gets Lean if it must, builds proofs/lean, and checks every formal claim and the whole atlas.
proofs: .venv/installed
	$(BIN)/python tools/get_lean.py
	$(ONE_THREAD) $(BIN)/python tools/check_proofs.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

# `make bench ROWS=gBM` runs only the counting rows with that word.
bench: .venv/installed-bench .venv/installed-explore
	$(BIN)/python benchmarks/run.py $(ROWS)
ifndef ROWS
	$(BIN)/python benchmarks/learn.py
	$(BIN)/python benchmarks/redraw.py
	$(BIN)/python benchmarks/files.py
endif

install: .venv/installed-dev

.venv/installed: setup.cfg pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP_INSTALL) .
	touch $@

.venv/installed-%: setup.cfg pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP_INSTALL) '.[$*]'
	touch .venv/installed $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	    "softdeep needs Python 3.11 or newer; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# Pins the newest versions. Run it with Python 3.11, whose pins install on later versions too.
lock:
	rm -rf build/lock && $(PYTHON) -m venv build/lock
	build/lock/bin/pip install --quiet --editable '.[dev,bench]'
	{ echo '# The tested versions. Written by `make lock`.'; \
	  build/lock/bin/pip freeze --exclude-editable; } > constraints.txt
	rm -rf build/lock
