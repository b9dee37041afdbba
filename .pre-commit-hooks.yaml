- id: goldframe-validate
  name: goldframe dataset validate
  description: Checks golden sets and workflow cases.
  entry: goldframe dataset validate
  language: python
  files: (^|/)(golden[^/]*|datasets/[^/]+)\.(json|ya?ml)$
  exclude: \.(record|schema)\.json$
  require_serial: true
