"""The sidecar's Prometheus metrics. Labels hold only words of ours and names from the configuration."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, "spansieve", registry=self.registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, "spansieve", registry=self.registry)

        self.received = counter("records_received", "Spans and log records taken in, or found in the spool at start.")
        self.rejected = counter("records_rejected", "Spans left out of a request for an invalid id.")
        self.erased = counter("records_erased", "Records left out because `forget` has erased their trace.")
        self.kept = counter("records_kept", "Records whose first decision was to keep.")
        self.dropped = counter("records_dropped", "Records whose first decision was to drop.")
        self.pending = gauge("records_pending", "Records that wait for a decision.")
        self.rescued = counter("records_rescued", "Dropped records that a late arrival brought back.")
        self.repeated = counter("records_repeated", "Kept records that were sent again, and stored once.")
        self.traces = counter("traces", "Decisions and rescues, by the policy behind them.", "decision", "reason")
        self.refused = counter("requests_refused", "Requests of which nothing was kept.", "cause")
        self.redactions = counter("redactions", "Values replaced.", "type", "rule")
        self.malformed = counter("malformed_values", "Values of a wrong type or shape, kept as they came.", "key")
        self.in_flight = gauge("in_flight_bytes", "Raw requests in memory.")
        self.spool_bytes = gauge("spool_bytes", "Space in use in the spool.")
        self.spool_limit = gauge("spool_limit_bytes", "The spool's budget.")
        self.rescue_window = gauge("rescue_window_seconds", "How far back a late error can still reach.")
        self.evicted = counter("traces_evicted", "Traces that left the spool early, for lack of room.")
        self.sink_lag = gauge("sink_lag_seconds", "Age of the oldest write that a sink has not taken.", "sink")
        self.sink_stuck = gauge("sink_stuck", "1 while a sink has taken nothing for limits.stuck_after.", "sink")
        self.sink_failures = counter("sink_failures", "Writes that failed and will be tried again.", "sink")
        self.set_aside = counter("rows_set_aside", "Rows that a sink refused, or that cannot be read.", "sink")
        self.worker_restarts = counter("worker_restarts", "Workers that died and were replaced.")
        self.request_seconds = Histogram(
            "request_seconds", "Time to acknowledge a request.", namespace="spansieve", registry=self.registry
        )
