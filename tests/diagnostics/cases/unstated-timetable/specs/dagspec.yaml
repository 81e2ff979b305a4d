external:
  legacy: {schedule: "0 2 * * *"}
