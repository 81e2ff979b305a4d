# The parts of the language that specs/ does not use.
external:
  legacy: {schedule: "0 1 * * *", timezone: UTC, timetable: interval, start: 2024-01-01, tasks: [load]}
