external:
  billing: {schedule: "0 1 * * *", timetable: interval}
