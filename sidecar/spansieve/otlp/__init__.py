"""Reading OTLP: requests, files and attribute values."""
