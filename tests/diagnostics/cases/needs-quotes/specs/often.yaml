schedule: */5 * * * *
