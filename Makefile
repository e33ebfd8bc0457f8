PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test validate install

demo: $(INSTALLED)
	$(BIN)/eddyscope demo --out out/demo

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

validate: $(INSTALLED)
	$(BIN)/python -m validation

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --no-compile --constraint constraints.txt --editable ".[dev]"
	@# pip would compile on one core. A few files are for other Pythons, and do not compile.
	$(BIN)/python -m compileall -qq -j 0 .venv/lib || true
	touch $@
