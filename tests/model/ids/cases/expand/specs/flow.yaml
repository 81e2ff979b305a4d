tasks:
  list: {python: jobs.list}
  whole: {python: jobs.copy, expand: {table: {$output: list}}}
  keyed: {python: jobs.copy, expand: {table: {$output: list, key: tables}}}
  allowed: {python: jobs.copy, allow_failure: true, expand: {table: [a]}}
  allowed_later: {needs: list, python: jobs.copy, allow_failure: true, expand: {table: [a]}}
  once: {done_if: {file: /done}, python: jobs.copy, expand: {table: [a]}}
