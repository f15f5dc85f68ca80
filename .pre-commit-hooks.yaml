- id: bmllint
  name: bmllint
  description: Check Beckhoff ML XML models, also when only their vectors, ONNX source, PLC program or configuration change.
  # A user's args replace the manifest's, so the essential flag is part of the entry.
  entry: bmllint check --hook
  language: python
  files: '(?i)(\.(xml|bml|csv|tsv|txt|dat|onnx|onnx_data|data|bin|pb|weights?|tcpou|tcgvl|tcdut|tcio|tctleo|tctto|plcproj)|(^|/)(bmllint|pyproject)\.toml)$'
  types_or: [file, symlink]
  types: []
  # pre-commit passes no deleted file, so the hook always runs and asks git.
  always_run: true
  # One process sees each model once, and spreads over the cores by itself.
  require_serial: true
  # pre-commit would hide the warnings of a passing run.
  verbose: true
