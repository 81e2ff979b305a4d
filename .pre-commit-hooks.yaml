- id: dagspec
  name: dagspec
  description: Check the specs, and that the generated DAG files are current.
  language: python
  entry: dagspec build --check
  args: [specs]
  # A change to one file can break a wait in another, so the whole project is always checked.
  pass_filenames: false
  always_run: true
