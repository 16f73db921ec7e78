"""The path of a request: cleaning in workers, the spool, the decision and the sinks."""
