# From the repository's root: docker build -f deploy/collector.Dockerfile -t otelcol-spansieve .
FROM golang:1.26 AS build
ENV CGO_ENABLED=0 GOTOOLCHAIN=local
WORKDIR /src
COPY collector-config collector-config
COPY processor processor
RUN go telemetry off \
    && go run go.opentelemetry.io/collector/cmd/builder@v0.165.0 --config collector-config/builder.yaml

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/build/otelcol-spansieve /otelcol-spansieve
USER 10001:10001
EXPOSE 4317 4318
ENTRYPOINT ["/otelcol-spansieve"]
CMD ["--config", "/etc/otelcol/config.yaml"]
