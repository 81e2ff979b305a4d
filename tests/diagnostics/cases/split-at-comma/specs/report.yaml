tasks:
  export: {python: reports.export, args: {columns: id,name}}
