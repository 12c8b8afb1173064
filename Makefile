# Each target does its own set-up. Only Python 3.11+ is needed.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
REFERENCE := .venv-reference
TRAINING := .venv-training
UV := $(BIN)/uv --quiet pip install
export ORT_DISABLE_TELEMETRY := 1
export HF_HUB_DISABLE_TELEMETRY := 1
# The tests start many processes, and each would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint format generate train servers reference install develop clean

demo: install ## Show the main job
	@$(BIN)/nightfold demo

test: lint ## Lint, type-check and test. PYTEST="tests/query -x" narrows it
	@if [ -x $(REFERENCE)/bin/python ]; then export NIGHTFOLD_TEST_REFERENCE_PYTHON=$(CURDIR)/$(REFERENCE)/bin/python; fi; \
	$(BIN)/python -m pytest $(or $(PYTEST),--numprocesses 2 --dist loadfile)
ifeq ($(PYTEST),)
	@if [ -x $(REFERENCE)/bin/python ]; then \
		$(MAKE) --no-print-directory reference && $(REFERENCE)/bin/python -m pytest -m reference tests/encoders tests/media; \
	else echo "SKIPPED: the tests that need torch (several GB). Run 'make reference' once to include them."; fi
endif

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p nightfold
	$(BIN)/lint-imports

format: develop
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

generate: develop ## Write the event schema and the generated pages anew, and pin new public names
	$(BIN)/python -m tests.project.generated
	$(BIN)/python -m tests.project.surface

# Left to itself, glibc hands torch's buffers back after every step, and a fifth of the time goes on getting them again.
train: export MALLOC_TRIM_THRESHOLD_ := 4000000000
train: export MALLOC_MMAP_THRESHOLD_ := 1000000000
train: $(BIN)/uv ## Train the reader and the judge anew. It goes on where it was stopped. MODELS=judge narrows it
	@test -x $(TRAINING)/bin/python || $(BIN)/uv --quiet venv --python $(BIN)/python $(TRAINING)
	@$(call EDITABLE,$(TRAINING)) --group training --editable .
	@for model in $(or $(MODELS),reader topics judge); do \
		$(TRAINING)/bin/python -m training.$$model && $(TRAINING)/bin/python -m training.evaluate $$model || exit 1; \
	done
	@test -n "$(MODELS)" || $(TRAINING)/bin/python -m training.related_words

servers: develop ## Start Kafka and Weaviate on this machine, and print their settings
	@$(BIN)/python -m tests.servers

reference: $(BIN)/uv ## A second environment, with the extras that bring torch
	@test -x $(REFERENCE)/bin/python || $(BIN)/uv --quiet venv --python $(BIN)/python $(REFERENCE)
	@$(UV) --python $(REFERENCE) --reinstall-package nightfold --group reference '.[sentence-transformers,audio,images]'

# A strict editable install is a tree of links, which editors and mypy can follow. It is redone to take in new files.
EDITABLE = $(UV) --python $(1) --reinstall-package nightfold --config-settings-package nightfold:editable_mode=strict

install: $(BIN)/uv
	@$(call EDITABLE,$(VENV)) --editable .

develop: $(BIN)/uv
	@$(call EDITABLE,$(VENV)) --group dev --editable '.[chroma,langchain,langgraph,mcp,openai-agents,pydantic-ai]'

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Nightfold needs Python 3.11+. Try: make PYTHON=python3.12")'
	@echo "Setting up $(VENV) ..."
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check 'uv>=0.13,<1'

clean:
	rm -rf $(VENV) $(REFERENCE) $(TRAINING) training/work build dist *.egg-info .*_cache
