PYTHON ?= python3
BIN := .venv/bin

.PHONY: report test lint bench install lock

report: install
	$(BIN)/softdeep report --out report

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports

bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python benchmarks/run.py $(ROWS)

install: .venv/installed

.venv/installed: setup.cfg pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	    "softdeep needs Python 3.11 or newer; name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pins the newest versions. Run it with Python 3.11, whose pins install on later versions too.
lock:
	rm -rf build/lock && $(PYTHON) -m venv build/lock
	build/lock/bin/pip install --quiet --editable '.[dev,bench]'
	{ echo '# The tested versions. Written by `make lock`.'; \
	  build/lock/bin/pip freeze --exclude-editable; } > constraints.txt
	rm -rf build/lock
