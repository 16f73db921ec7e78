apiVersion: 1
datasources:
  - name: spansieve
    uid: spansieve
    type: grafana-clickhouse-datasource
    isDefault: true
    jsonData:
      host: clickhouse
      port: 9000
      protocol: native
      username: grafana
      defaultDatabase: spansieve
      traces:
        defaultDatabase: spansieve
        defaultTable: otel_traces
        otelEnabled: true
        otelVersion: latest
        durationUnit: nanoseconds
      logs:
        defaultDatabase: spansieve
        defaultTable: otel_logs
        otelEnabled: true
        otelVersion: latest
    secureJsonData:
      password: ${GRAFANA_CLICKHOUSE_PASSWORD}
