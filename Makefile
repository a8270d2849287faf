PYTHON ?= python3
TEST_VENV ?= .venv-test
TEST_EXTRA ?= test
DEMO_OUT ?= demo-output

# Tests start many processes, and without saved bytecode each would compile what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: .venv-demo/.has-base
	.venv-demo/bin/armsclf demo "$(DEMO_OUT)"

test: $(TEST_VENV)/.has-$(TEST_EXTRA)
	$(TEST_VENV)/bin/pytest -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(PYTEST_ARGS)

lint: .venv/.has-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# $(1) is the environment's folder, and $(2) what to install in it.
define install
	$(PYTHON) -m venv $(1)
	$(1)/bin/python -m pip install --quiet --no-compile --editable '$(2)'
	touch $@
endef

%/.has-base: pyproject.toml
	$(call install,$*,.)

%/.has-test: pyproject.toml
	$(call install,$*,.[test])

%/.has-dev: pyproject.toml
	$(call install,$*,.[dev])
