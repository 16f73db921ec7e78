# The sidecar for trial.yaml. It sends nothing anywhere: look at its embedded ClickHouse with
# `spansieve query`, and delete data_dir when you are done.
data_dir: ./spansieve-data
# Leaves the host's other cores to the Collector.
workers: 1
limits:
  spool: 1GiB
retention:
  content: 3d
  metrics: 30d
