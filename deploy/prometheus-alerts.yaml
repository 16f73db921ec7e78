# Example rules over the sidecar's /metrics, scraped as the job "spansieve".
groups:
  - name: spansieve
    rules:
      - alert: SpansieveDown
        expr: up{job="spansieve"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The sidecar is away, and senders drop their spans once their own retries end.
      - alert: SpansieveRefusing
        expr: sum by (instance, cause) (rate(spansieve_requests_refused_total[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Requests are being refused as {{ $labels.cause }}."
      - alert: SpansieveSinkStuck
        expr: spansieve_sink_stuck == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.sink }} takes no writes."
      - alert: SpansieveSinkBehind
        expr: spansieve_sink_lag_seconds > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.sink }} is over five minutes behind."
      - alert: SpansieveRescueWindowShort
        expr: spansieve_rescue_window_seconds < 600 and rate(spansieve_traces_evicted_total[10m]) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Late errors will be stored without their traces. Raise limits.spool.
      - alert: SpansieveRowsSetAside
        expr: increase(spansieve_rows_set_aside_total[1h]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.sink }} refused rows. See 'spansieve set-aside list'."
      - alert: SpansieveValuesUnscanned
        expr: increase(spansieve_redactions_total{type="UNSCANNED"}[1h]) > 0
        labels: {severity: ticket}
        annotations:
          summary: Values that could not be scanned were replaced whole.
      - alert: TracesFailing
        expr: >
          sum(rate(spansieve_traces_total{reason="error"}[15m]))
          / sum(rate(spansieve_traces_total{decision!="rescued"}[15m])) > 0.1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Over a tenth of all traces have an error.
      - alert: AgentsLooping
        expr: sum(increase(spansieve_traces_total{reason="tool_loop"}[15m])) > 10
        labels: {severity: ticket}
        annotations:
          summary: Agents are repeating the same tool call.
