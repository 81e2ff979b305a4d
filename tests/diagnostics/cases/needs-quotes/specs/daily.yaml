schedule: @daily
