type: spansieve
display_name: spansieve Processor

status:
  class: processor
  stability:
    alpha: [traces, logs]

tests:
  # The generated lifecycle test needs a batch to get through, which takes a sidecar. TestLifecycle
  # does the same against a stand-in. The shutdown test and the leak check are still generated.
  skip_lifecycle: true

telemetry:
  metrics:
    processor_spansieve_rejected_log_records:
      enabled: true
      stability: alpha
      description: Log records that the sidecar found invalid and left out of its reply.
      unit: "{record}"
      sum:
        value_type: int
        monotonic: true
    processor_spansieve_rejected_spans:
      enabled: true
      stability: alpha
      description: Spans that the sidecar found invalid and left out of its reply.
      unit: "{span}"
      sum:
        value_type: int
        monotonic: true
