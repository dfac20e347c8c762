PYTHON ?= python3
PEER_PYTHON ?= python3.14
BIN := .venv/bin

.PHONY: demo test test-all lint peers bench system-packages

demo: .venv/.core
	@$(BIN)/multicrit demo

test: .venv/.dev
	$(BIN)/pytest -n auto --dist loadfile

# Also the tests that need PostgreSQL, PgBouncer, nginx, Chromium, Java, the peers or a fresh install.
test-all: test .venv/.dev-all peers system-packages
	$(BIN)/pytest -m system

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One benchmark: make bench ONLY=scale
bench: .venv/.dev-all peers
	$(BIN)/python benchmarks/run.py $(ONLY)

# Other libraries, as oracles and for benchmarks. Surprise and implicit have no wheels for Python 3.15.
peers: .venv-peers/.installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	@echo "Installing multicrit in .venv ..."
	@$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev .venv/.dev-all: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@ .venv/.core

.venv-peers/.installed: benchmarks/requirements-peers.txt
	$(PEER_PYTHON) -m venv --clear .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	@touch $@

DEBIAN_PACKAGES := postgresql pgbouncer nginx openssl chromium openjdk-17-jre-headless git
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

system-packages:
	@dpkg --status $(DEBIAN_PACKAGES) >/dev/null 2>&1 || { $(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(DEBIAN_PACKAGES); }
