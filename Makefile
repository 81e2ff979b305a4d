PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv --quiet --system-certs
ENVIRONMENTS := $(patsubst constraints/%.in,.envs/%/.ready,$(wildcard constraints/*.in))
LESS_COLLECTING := tests/harness/inside/less_collecting.pth

# The tests start Python hundreds of times, and with this set each start would compile dagspec or Airflow anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build test quick lint snapshots envs constraints catalog context clean

build: .venv/.ready ## Compile specs/ into generated/
	$(BIN)/dagspec build specs

# Two of the workers mostly wait for their schedulers, so it takes four to keep two processors busy.
test: envs ## Run every test, Airflow 2 and 3 side by side
	$(BIN)/pytest --numprocesses 4 --dist loadgroup

quick: .venv/.ready ## Run the quick tests, which need no Airflow
	$(BIN)/pytest --numprocesses 2 -m "not airflow and not slow"

snapshots: envs build ## Rewrite the snapshots and the generated parts of the docs
	$(BIN)/pytest --snapshot-update tests/compiler/test_generated.py tests/diagnostics/test_messages.py tests/tools
	$(BIN)/pytest --snapshot-update tests/docs -k examples_of_the_codes
	$(BIN)/pytest --snapshot-update tests/docs

lint: .venv/.ready ## Check style, types and import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

envs: .venv/.ready $(ENVIRONMENTS) ## Create the environments that the tests use

constraints: $(BIN)/uv ## Pin what pyproject.toml and constraints/*.in ask for, keeping the pins that still fit
	$(UV) pip compile --no-header --no-annotate --universal --python-version 3.10 --extra dev pyproject.toml -o constraints/dev.txt
	for wanted in constraints/*.in; do \
		$(UV) pip compile --no-header --no-annotate --python-version 3.11 $$wanted -o $${wanted%.in}.txt \
			$$(test ! -f $${wanted%.in}.overrides || echo --override $${wanted%.in}.overrides) || exit; \
	done

catalog: .venv/.ready ## Make the shipped operator catalog anew, from the wheels that constraints/ pins
	$(BIN)/python -m scripts.shipped_catalog

context: envs ## Make the tables of the types in Airflow's context anew, by running a task in each Airflow
	$(BIN)/python -m scripts.shipped_context

clean: ## Remove the environments
	rm -rf .venv .envs

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints/dev.txt uv

.venv/.ready: pyproject.toml constraints/dev.txt | $(BIN)/uv
	$(UV) pip install --python .venv --compile-bytecode --constraint constraints/dev.txt --editable ".[dev]"
	touch $@

# `dagspec audit`, `import` and `verify` leave no bytecode behind, so each call would compile Airflow anew.
.envs/airflow-2/.ready .envs/airflow-3/.ready: SYNC_OPTIONS := --compile-bytecode

.envs/%/.ready: constraints/%.txt $(LESS_COLLECTING) | $(BIN)/uv
	$(UV) venv --allow-existing --python .venv $(@D)
	$(UV) pip sync --python $(@D) $(SYNC_OPTIONS) $<
	cp $(LESS_COLLECTING) $(@D)/lib/python*/site-packages/
	touch $@
