# A Collector with the processor, the sidecar, ClickHouse and Grafana on one host.
#
#   deploy/compose/make-env.sh      # once: writes random tokens and passwords to .env
#   docker compose up --build
#
# Send OTLP to 127.0.0.1:4317 (gRPC) or 127.0.0.1:4318 (HTTP). See docs/deployment.md.
name: spansieve

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  collector:
    <<: *confined
    build:
      context: .
      dockerfile: deploy/collector.Dockerfile
    environment:
      SIDECAR_WRITE_TOKEN: ${SIDECAR_WRITE_TOKEN:?run deploy/compose/make-env.sh}
    volumes:
      - ./deploy/compose/collector.yaml:/etc/otelcol/config.yaml:ro
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    depends_on:
      sidecar: {condition: service_healthy}

  sidecar:
    <<: *confined
    build:
      context: .
      dockerfile: deploy/sidecar.Dockerfile
    command: [serve, -c, /etc/spansieve/config.yaml]
    # Reaps the workers' processes.
    init: true
    environment:
      SIDECAR_WRITE_TOKEN: ${SIDECAR_WRITE_TOKEN:?run deploy/compose/make-env.sh}
      SIDECAR_READ_TOKEN: ${SIDECAR_READ_TOKEN:?run deploy/compose/make-env.sh}
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?run deploy/compose/make-env.sh}
    volumes:
      - ./deploy/compose/sidecar.yaml:/etc/spansieve/config.yaml:ro
      - sidecar:/var/lib/spansieve
    tmpfs: [/tmp]
    ports:
      - 127.0.0.1:14318:14318
      - 127.0.0.1:14319:14319
    # On SIGTERM it decides and writes all that is pending.
    stop_grace_period: 2m
    depends_on:
      clickhouse: {condition: service_healthy}

  clickhouse:
    image: clickhouse/clickhouse-server:26.8
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: spansieve
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?run deploy/compose/make-env.sh}
      GRAFANA_CLICKHOUSE_PASSWORD: ${GRAFANA_CLICKHOUSE_PASSWORD:?run deploy/compose/make-env.sh}
    volumes:
      - ./deploy/compose/clickhouse-server.xml:/etc/clickhouse-server/config.d/spansieve.xml:ro
      - ./deploy/compose/clickhouse-users.xml:/etc/clickhouse-server/users.d/grafana.xml:ro
      - clickhouse:/var/lib/clickhouse
    ulimits:
      nofile: 262144
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8123/ping"]
      interval: 5s
      start_period: 2m
    stop_grace_period: 1m

  grafana:
    build: deploy/grafana
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?run deploy/compose/make-env.sh}
      GRAFANA_CLICKHOUSE_PASSWORD: ${GRAFANA_CLICKHOUSE_PASSWORD:?run deploy/compose/make-env.sh}
    volumes:
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    depends_on:
      clickhouse: {condition: service_healthy}

volumes:
  clickhouse:
  grafana:
  sidecar:
