PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml setup.py $(wildcard kmquant/kernels/*.py kmquant/kernels/*.pxd)

# make bench IMAGES=FOLDER, which holds photos/ and, if you like, real/, screens/, icons/, large/
# and clips/. A suite is a script in benchmarks/, and may name rows: SUITES="size:real,few speed".
IMAGES ?= sample_images
SUITES ?= size speed kmeans

.PHONY: setup run test lint bench clean

setup: $(VENV)/.built

run: setup
	$(BIN)/kmquant compress sample_images/bird.png -k 16 -o out/bird-k16.png --force

test: $(VENV)/.with-test
	$(BIN)/python -m pytest --numprocesses auto

lint: $(VENV)/.with-lint $(VENV)/.with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.with-bench
	$(BIN)/python -m compileall -q kmquant
	for suite in $(SUITES); do set -- $$(echo $$suite | tr :, '  '); script=$$1; shift; \
	PATH="$(abspath $(BIN)):$$PATH" python benchmarks/$$script.py "$(IMAGES)" "$$@" || exit; done

clean:
	rm -rf $(VENV) build dist out *.egg-info kmquant/kernels/*/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# The kernels are compiled in place, and again whenever one of them changes.
$(VENV)/.built: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[video]"
	touch $@

# Installing the project again for an extra would compile it again, so ask only for the extra's list.
$(VENV)/.with-%: $(VENV)/.built
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt
	touch $@
