// Unpacks the runs and the waits that the compiler worked out for the timeline, and prints their dates.
// No date is computed here. A moment is in seconds since 1970.

const HOUR = 3600;
const lanes = new Map(data.timeline.lanes.map((lane) => [lane.dag, lane]));
const days = d3.pairs(data.timeline.days, ([name, start], [, end]) => ({ name, start, end }));

// Returns the rows that are due from `start` until before `end`. In each row, the second number is the due time.
function rowsDue(series, start, end) {
  const rows = [];
  for (const [first, step, count] of series) {
    for (let index = 0; index < count; index++) {
      const due = first[1] + index * step[1];
      if (start <= due && due < end) rows.push(first.map((number, column) => number + index * step[column]));
    }
  }
  return rows;
}

const runsOf = (lane, { start, end }) => rowsDue(lane.runs, start, end).map(([logical, due]) => ({ logical, due }));

// Returns what each run takes through a wait, for the runs that are due in the span or are still held when it starts.
function takesOf(wait, { start, end }) {
  return rowsDue(wait.takes, -Infinity, end)
    .filter(([, due, count, , , , , passesAt]) => due >= start || (count && passesAt > start))
    .map(([logical, due, count, oldest, oldestDue, newest, newestDue, passesAt]) => {
      const forced = count ? Math.max(0, passesAt - due) : 0;
      return { wait, logical, due, count, oldest, oldestDue, newest, newestDue, passesAt, forced };
    });
}

// Returns the day or the month with this name, such as 2026-03-09 or 2026-03, or undefined if the page lacks it.
function spanNamed(name) {
  const within = days.filter((day) => day.name === name || day.name.slice(0, 7) === name);
  return within.length ? { name, days: within, start: within[0].start, end: within.at(-1).end } : undefined;
}

const formats = new Map();

// Returns a moment as `2026-03-09 14:00`, on the clock of a zone.
function wallTime(moment, timeZone) {
  const options = { timeZone, dateStyle: "short", timeStyle: "short" };
  // Swedish writes dates year first, as dagspec does.
  if (!formats.has(timeZone)) formats.set(timeZone, new Intl.DateTimeFormat("sv-SE", options));
  return formats.get(timeZone).format(moment * 1000);
}

const showMoment = (moment, timeZone) => `${wallTime(moment, timeZone)} ${timeZone}`;
const asIso = (moment) => new Date(moment * 1000).toISOString().replace(".000Z", "Z");

function showDuration(seconds) {
  const parts = { d: seconds / (24 * HOUR), h: (seconds / HOUR) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
  return Object.entries(parts)
    .filter(([, amount]) => amount >= 1)
    .map(([unit, amount]) => `${Math.floor(amount)}${unit}`)
    .join("");
}
