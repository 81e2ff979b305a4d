tasks:
  per_table:
    expand: {table: [orders, users]}
    tasks:
      copy: {python: jobs.copy, expand: {day: [1, 2]}}
