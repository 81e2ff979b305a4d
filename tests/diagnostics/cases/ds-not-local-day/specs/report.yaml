schedule: "0 4 * * *"
start: 2026-01-01
timezone: Asia/Tokyo
tasks:
  send:
    bash: send {{ ds }}
