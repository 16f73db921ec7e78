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
    processor_spansieve_bypassed_log_records:
      enabled: true
      stability: alpha
      description: Log records that were passed on unredacted because they were not selected.
      unit: "{record}"
      sum:
        value_type: int
        monotonic: true
    processor_spansieve_bypassed_spans:
      enabled: true
      stability: alpha
      description: Spans that were passed on unredacted because they were not selected.
      unit: "{span}"
      sum:
        value_type: int
        monotonic: true
    processor_spansieve_refused_log_records:
      enabled: true
      stability: alpha
      description: Log records that were selected and that the sidecar did not acknowledge. Their sender got an error.
      unit: "{record}"
      sum:
        value_type: int
        monotonic: true
    processor_spansieve_refused_spans:
      enabled: true
      stability: alpha
      description: Spans that were selected and that the sidecar did not acknowledge. Their sender got an error.
      unit: "{span}"
      sum:
        value_type: int
        monotonic: true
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
    processor_spansieve_retries:
      enabled: true
      stability: alpha
      description: Calls to the sidecar that repeated a failed one.
      unit: "{call}"
      sum:
        value_type: int
        monotonic: true
    processor_spansieve_split_batches:
      enabled: true
      stability: alpha
      description: Batches that were too large for one call to the sidecar.
      unit: "{batch}"
      sum:
        value_type: int
        monotonic: true
