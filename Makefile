# Needs only Python 3.10 or later, and make. Everything else is installed into .venv and dagfix's cache.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/installed

.PHONY: demo test quick lint docs ecosystem bench

# Rewrites a scratch copy of examples/shop, proves it on Airflow 2.11 and times it.
demo: $(INSTALLED)
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && cp -R examples/shop "$$scratch" && cd "$$scratch/shop" && \
	"$(BIN)/dagfix" apply dags/ --airflow 2.11 --diff

test: $(INSTALLED)
	"$(BIN)/pytest" -q -n auto --dist loadfile

# Needs neither Airflow, a browser nor a package index.
quick: $(INSTALLED)
	"$(BIN)/pytest" -q -n auto -m 'not airflow and not slow'

lint: $(INSTALLED)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

docs: $(INSTALLED)
	"$(BIN)/python" scripts/generate_docs.py

# CORPUS is a folder of checkouts. ARGS takes the script's options.
ecosystem: $(INSTALLED)
	"$(BIN)/python" scripts/ecosystem.py "$(or $(CORPUS),$(error give CORPUS=folder))" $(ARGS)

# BENCH is speed (of dagfix itself) or savings (the parse time that it removes from the CORPUS, beside airflint).
bench: $(INSTALLED)
	PYTHONPATH=scripts "$(BIN)/python" benchmarks/$(or $(BENCH),speed).py $(if $(CORPUS),--corpus "$(CORPUS)") $(ARGS)

$(INSTALLED): pyproject.toml
	test -x "$(BIN)/python" || $(PYTHON) -m venv .venv
	test -x "$(BIN)/uv" || "$(BIN)/python" -m pip install --quiet uv
	"$(BIN)/uv" pip install --quiet --compile-bytecode --python "$(BIN)/python" --editable '.[dev]'
	touch $@
