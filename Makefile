# Each target does its own set-up: system packages, the Python environment, the build and any download.

MODEL ?= HuggingFaceTB/SmolLM2-1.7B-Instruct
ARGS ?= --quantize q8

BUILD_PACKAGES := ca-certificates g++ cmake ninja-build pkg-config libboost-json1.81-dev libcli11-dev \
                  libcurl4-openssl-dev libedit-dev libfmt-dev libpcre2-dev libssl-dev libutf8proc-dev
TEST_PACKAGES := git openssl libgmock-dev libgtest-dev python3-dev python3-venv
LINT_PACKAGES := clang-format-19 clang-tidy-19

PYTHON := .venv/bin/python
CONFIGURE := cmake -B build -G Ninja --log-level=WARNING $(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)

.PHONY: all chat packages python-packages test-build test test-release lint format bench clean

all: packages
	@test -f build/build.ninja || $(CONFIGURE) >&2
	@cmake --build build --target rushlight_cli >&2

chat: all
	@build/rushlight chat "$(MODEL)" $(ARGS)

test: test-build
	ctest --test-dir build --output-on-failure --no-tests=error --progress
	$(PYTHON) -m pytest

test-release: test-build
	$(PYTHON) -m pytest -m release

lint: test-build
	@tools/install-packages.sh $(LINT_PACKAGES)
	clang-format-19 --dry-run --Werror $$(git ls-files '*.h' '*.cpp')
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	$(PYTHON) tools/tidy.py

format: python-packages
	@tools/install-packages.sh $(LINT_PACKAGES)
	clang-format-19 -i $$(git ls-files --cached --others --exclude-standard '*.h' '*.cpp')
	$(PYTHON) -m ruff check --select I --fix --quiet
	$(PYTHON) -m ruff format --quiet

# PEERS names the folders with the peers' programs: make bench PEERS="--llama-cpp DIR --ik-llama-cpp DIR"
bench: test-build
	PYTHONPATH=build/python:tests/python $(PYTHON) bench/compare.py $(PEERS)
	PYTHONPATH=build/python:tests/python $(PYTHON) bench/serving.py $(PEERS)

test-build: python-packages
	@$(CONFIGURE) -DRUSHLIGHT_TESTS=ON -DRUSHLIGHT_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(PYTHON)"
	cmake --build build

packages:
	@tools/install-packages.sh $(BUILD_PACKAGES)

python-packages: packages
	@tools/install-packages.sh $(TEST_PACKAGES)
	@test -x $(PYTHON) || python3 -m venv .venv
	@cmp -s tests/requirements.txt .venv/requirements.txt || \
	  { $(PYTHON) -m pip install --quiet -r tests/requirements.txt && cp tests/requirements.txt .venv/; }

clean:
	rm -rf build
