tasks:
  sample: {enabled: false, python: jobs.sample}
  report: {python: jobs.report, args: {rows: {$output: sample}}}
