# With specs/, these use every key of the language.
vars: {image: "python:3.12"}
external:
  legacy: {schedule: "0 1 * * *", timezone: UTC, timetable: interval, start: 2024-01-01, tasks: [load]}
