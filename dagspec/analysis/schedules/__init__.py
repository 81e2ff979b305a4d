"""Works out the runs of a schedule, and how the runs of two schedules pair up in a wait.

One schedule   `clock` gives its runs, `kinds` and `airflow_crons` say what Airflow gets, and `describe` and
               `named_run` go from runs to words and back.
Two schedules  `pairing` says which upstream runs a run waits for, and `samples` chooses the runs to check that on.
               `fitting` finds the run rule for a hand-written sensor.
Markers        `inverse` leads from an upstream run back to the runs that wait for it, by the `formulas` of dates.
"""
