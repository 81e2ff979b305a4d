tasks:
  version: {bash: cat version}
  mail:
    trigger: {dag: mailer, conf: {version: {$output: version}}}
---
id: mailer
params: {version: ""}
tasks:
  send: {bash: send}
