- id: bughunt
  name: bughunt
  description: Reports the real bugs that a commit brings in.
  entry: bughunt pre-commit
  language: python
  # File names are the only sign of `--all-files`, and a commit that only deletes passes none.
  pass_filenames: true
  always_run: true
  require_serial: true
  # Shows the findings that do not block.
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
