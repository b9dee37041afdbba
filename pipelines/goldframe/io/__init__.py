"""Files and S3, JSON and YAML text, processes, progress and redaction. Nothing here knows the five tables."""
