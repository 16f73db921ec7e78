PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Tests that drive processes spend much of their time waiting, so there are more runners than cores.
PYTEST := $(BIN)/pytest --dist loadfile -n $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 1))) --maxprocesses 8
BUILDER := go run go.opentelemetry.io/collector/cmd/builder@v0.165.0
GO_SOURCES := $(shell find processor -name '*.go' -o -name 'go.*') collector-config/builder.yaml

.PHONY: install demo collector test quick bench lint generate

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("spansieve needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt -e '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/spansieve demo

collector: build/otelcol-spansieve

build/otelcol-spansieve: $(GO_SOURCES)
	$(BUILDER) --config collector-config/builder.yaml
	touch $@

# Without our processor: what the tests and the benchmark compare against.
build/stock/otelcol-stock: bench/builder.yaml
	$(BUILDER) --config $<
	touch $@

test: $(INSTALLED) collector build/stock/otelcol-stock
	cd processor && go test ./...
	$(PYTEST)

# Without the tests that start a process or take seconds.
quick: $(INSTALLED)
	$(PYTEST) -m 'not slow'

bench: $(INSTALLED) collector build/stock/otelcol-stock
	PYTHONPATH=tests $(BIN)/python bench/speed.py $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	test -z "$$(gofmt -l processor)"
	cd processor && go vet ./...

generate: $(INSTALLED)
	cd processor && go generate ./...
	$(BIN)/python -m grpc_tools.protoc -Ispansieve/server=processor/proto/spansieve/v1 \
		--python_out=sidecar --pyi_out=sidecar spansieve/server/sieve.proto
	$(BIN)/python scripts/dialect_table.py
