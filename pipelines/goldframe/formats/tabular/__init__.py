"""Rows of named columns, in a spreadsheet, JSON, YAML or Parquet. Other tools' datasets are dialects of these."""
