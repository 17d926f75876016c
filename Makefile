# `make` alone lists the targets.
export AWS_EC2_METADATA_DISABLED := true
export PATH := $(PATH):$(CURDIR)/.cache/cargo-deny/bin

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
VENV := .cache/venv
SUITES ?= wiki image lake airflow

help:
	@sed -n 's/^\([a-z0-9]*\):.*## /\1\t/p' Makefile

run: ## fetch all 25 wikis from Wikipedia and validate: make run CONTACT=you@example.org
	cargo run --locked --release -- fetch --all $(if $(CONTACT),--contact "$$CONTACT")
	cargo run --locked --release -- validate

demo: debug ## the same job offline, against a fake server, into .cache/demo
	rm -rf .cache/demo
	python3 -m tests.fakewiki.demo target/debug/dyk-archive .cache/demo

binary: ## build the static release binary, dist/dyk-archive
	build/static-binary

image: ## build the image dyk-archive
	docker build --tag dyk-archive --build-arg VERSION=$(VERSION) --build-arg NOW=$$(date +%s) $(IMAGE_FLAGS) .

test: debug $(VENV)/ready ## run the unit tests, then the command-line tests
	cargo test --locked
	$(VENV)/bin/pytest --numprocesses 8 --dist worksteal tests/cli

e2e: debug $(VENV)/ready ## run against real servers, as root: make e2e SUITES="wiki lake"
	set -e; for suite in $(SUITES); do tests/e2e/$$suite/run; done

limits: ## run the image under memory caps, as root; it takes minutes
	tests/e2e/image/run tests/faults/test_limits.py

lint: $(VENV)/ready ## check format, lints, types and dependencies; it needs cargo-deny
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings -D unused_crate_dependencies
	cargo deny --locked check licenses bans
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

bench: binary ## measure the binary beside Spark, dlt and PyIceberg
	bench/run $(BENCH_FLAGS)

debug:
	cargo build --locked

$(VENV)/ready: tests/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

.PHONY: help run demo binary image test e2e limits lint bench debug
