"""The types that the layers above share: tables, cases, identity, findings and outcomes."""
