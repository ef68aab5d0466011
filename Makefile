# Each target does its own set-up: system packages, the Python environment, the build and any download.

MODEL ?= HuggingFaceTB/SmolLM2-1.7B-Instruct
ARGS ?= --quantize q8

BUILD_PACKAGES := ca-certificates g++ cmake ninja-build pkg-config libboost-json1.81-dev libcli11-dev \
                  libcurl4-openssl-dev libedit-dev libfmt-dev libpcre2-dev libssl-dev libutf8proc-dev \
                  libjpeg-dev libpng-dev libwebp-dev prometheus-cpp-dev
TEST_PACKAGES := bash-completion chromium chromium-driver git openssl libboost-context1.81-dev libgmock-dev \
                 libgtest-dev
DIST_PACKAGES := dpkg-dev file
RELEASE_PACKAGES := debootstrap fish g++-aarch64-linux-gnu iproute2 qemu-user zsh
RUBY_PACKAGES := ruby ruby-bundler ruby-dev ruby-rspec
LINT_PACKAGES := clang-format-19 clang-tidy-22 libclang-rt-22-dev rubocop

PYTHON := .venv/bin/python
CONFIGURE := cmake -B build -G Ninja --log-level=WARNING
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(if $(shell command -v ccache),ccache)

# Installs a list of Python packages, unless it is as it was the last time.
pip_install = cmp -s $(1) .venv/$(notdir $(1)) || { $(PYTHON) -m pip install --quiet -r $(1) && cp $(1) .venv/; }

.PHONY: all cli cuda gpu-check chat dist packages venv python-packages dist-packages
.PHONY: test-build test test-release lint format bench clean

# With a GPU and nvcc, that includes the CUDA module.
NVCC := $(or $(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc))
all: cli $(if $(and $(NVCC),$(wildcard /dev/nvidiactl /dev/dxg)),cuda)

cli: packages
	@test -f build/build.ninja || $(CONFIGURE) >&2
	@cmake --build build --target rushlight_cli >&2

cuda: cli
	@cmake --build build --target rushlight_cuda >&2

# build/gpu-check, to run on any machine with a GPU and the CUDA toolkit.
gpu-check: packages
	@tools/install-packages.sh libboost-context1.81-dev libgmock-dev libgtest-dev
	@$(CONFIGURE) -DRUSHLIGHT_TESTS=ON
	cmake --build build --target gpu_check

chat: all
	@build/rushlight chat "$(MODEL)" $(ARGS)

test: test-build
	ctest --test-dir build --output-on-failure --no-tests=error --progress
	$(PYTHON) -m pytest
	rspec

test-release: test-build dist-packages
	@tools/install-packages.sh $(RELEASE_PACKAGES)
	@$(call pip_install,tests/release-requirements.txt)
	$(PYTHON) -m pytest -m release $(PYTEST_FLAGS)

dist: dist-packages
	$(PYTHON) tools/dist.py

lint: test-build
	@tools/install-packages.sh $(LINT_PACKAGES)
	clang-format-19 --dry-run --Werror $$(git ls-files '*.h' '*.cpp')
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	rubocop
	$(PYTHON) tools/tidy.py

format: python-packages
	@tools/install-packages.sh $(LINT_PACKAGES)
	clang-format-19 -i $$(git ls-files --cached --others --exclude-standard '*.h' '*.cpp')
	$(PYTHON) -m ruff check --select I --fix --quiet
	$(PYTHON) -m ruff format --quiet
	rubocop --autocorrect --format quiet

# PEERS names the folders with the peers' programs: make bench PEERS="--llama-cpp DIR --ik-llama-cpp DIR"
bench: test-build
	@$(call pip_install,bench/peer-requirements.txt)
	PYTHONPATH=build/python:tests/python $(PYTHON) bench/report.py $(PEERS)

test-build: python-packages
	@$(CONFIGURE) -DRUSHLIGHT_TESTS=ON -DRUSHLIGHT_RUBY=ON -DRUSHLIGHT_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(PYTHON)"
	cmake --build build

packages:
	@tools/install-packages.sh $(BUILD_PACKAGES)

venv: packages
	@tools/install-packages.sh python3-dev python3-venv
	@test -x $(PYTHON) || python3 -m venv .venv

python-packages: venv
	@tools/install-packages.sh $(TEST_PACKAGES) $(RUBY_PACKAGES)
	@$(call pip_install,tests/requirements.txt)

dist-packages: venv
	@tools/install-packages.sh $(DIST_PACKAGES) $(RUBY_PACKAGES)
	@$(call pip_install,tools/dist-requirements.txt)

clean:
	rm -rf build build-dist build-wheel dist
