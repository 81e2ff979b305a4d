tasks:
  export: {python: reports.export, args: {branch: 007, version: 1.10}}
