PYTHON ?= python3
BIN := .venv/bin
# One more than there are cores, since many trials wait for something that must not happen.
JOBS ?= $(shell $(PYTHON) -c 'import os; print(os.cpu_count() + 1)')

.PHONY: install demo quick test lint mutate bench recall quiet pins

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src probes
	touch $@

# Held lanes (status 1) are the demo's expected result. Its hooks are the repository's own examples,
# so they may run even on a machine that cannot contain them.
demo: install
	$(BIN)/forkprobe run lanes --candidate 2.1.302 --uncontained || [ $$? -eq 1 ]

quick: install
	$(BIN)/pytest --numprocesses auto --dist loadgroup -m 'not build'

test: install
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The results are kept in mutants/, so a later run tests only what has changed.
mutate: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[mutate]'
	$(BIN)/python -P tests/mutate.py run --max-children 1
	$(BIN)/mutmut results

bench: install
	$(BIN)/python benchmarks/speed.py

# `make recall CASES="03 17"` runs some. All of them need about 8 GB of builds.
recall: install
	$(BIN)/python benchmarks/recall.py $(CASES)

# `make quiet BUILDS="2.1.220"` runs some. All of them need about 6 GB of builds.
quiet: install
	$(BIN)/python benchmarks/quiet.py $(BUILDS)

pins: install
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager --editable '.[dev]'
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } > constraints.new
	mv constraints.new constraints.txt
