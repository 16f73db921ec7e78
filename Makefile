PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
GO_SOURCES := $(shell find processor -name '*.go' -o -name 'go.*') collector-config/builder.yaml

.PHONY: install demo collector test lint generate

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
	go run go.opentelemetry.io/collector/cmd/builder@v0.165.0 --config collector-config/builder.yaml
	touch $@

test: $(INSTALLED) collector
	cd processor && go test ./...
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	test -z "$$(gofmt -l processor)"
	cd processor && go vet ./...

generate: $(INSTALLED)
	cd processor && go generate ./...
	$(BIN)/python -m grpc_tools.protoc -Ispansieve/server=processor/proto/spansieve/v1 \
		--python_out=sidecar --pyi_out=sidecar spansieve/server/sieve.proto
