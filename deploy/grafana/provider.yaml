apiVersion: 1
providers:
  - name: spansieve
    type: file
    options:
      path: /etc/grafana/dashboards
