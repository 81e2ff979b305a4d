// Shows the timeline of a day or a month, with its controls and details.

const MOST_RUNS_LISTED = 100;
// The runs that are drawn, by DAG.
let shownRuns = new Map();

// Corrects what is stale in the place, and says so.
function checkTimelinePlace() {
  if (place.date && !spanNamed(place.date)) {
    const range = `This page holds the days from ${days[0].name} to ${days.at(-1).name}`;
    notify(
      `${range}, and “${place.date}” is not among them. For others, make it with dagspec graph --format html --at DATE.`,
    );
    place = { ...place, date: undefined, run: undefined };
  }
  place.date ||= data.timeline.opensAt;
  for (const name of ["box", "only"].filter((each) => place[each] && !lanes.has(place[each]))) {
    notify(`This project has no DAG “${place[name]}”. It may be renamed or removed.`);
    place = { ...place, [name]: undefined, run: undefined };
  }
}

function showTimeline() {
  checkTimelinePlace();
  const span = spanNamed(place.date);
  const waits = data.timeline.waits.filter(
    (wait) => !place.only || wait.dag === place.only || wait.upstream === place.only,
  );
  const dagIds = place.only ? [place.only, ...waits.flatMap((wait) => [wait.dag, wait.upstream])] : [...lanes.keys()];
  const takes = waits.flatMap((wait) => takesOf(wait, span));
  shownRuns = new Map(dagIds.map((dag) => [dag, runsOf(lanes.get(dag), span)]));
  if (place.run && !shownRuns.get(place.box)?.some((run) => asIso(run.logical) === place.run)) {
    notify(`No such run is due in ${span.name}. The schedule may have changed.`);
    place.run = undefined;
  }
  const scrolledTo = Number(place.at);
  setTimelineToolbar(span);
  switchStage("timeline");
  const scrolledBefore = byId("timeline").scrollTop;
  drawTimeline(span, laneOrder(shownRuns, takes), shownRuns, takes);
  if (place.box) describeLane(lanes.get(place.box), span);
  else describeSpan(span, takes);
  const chosen = byId("timeline").querySelector(".lane.chosen");
  (chosen ?? byId("timeline").querySelector(".lane"))?.setAttribute("tabindex", 0);
  byId("timeline").scrollTop = scrolledTo >= 0 ? scrolledTo : chosen ? scrolledBefore : 0;
  if (!(scrolledTo >= 0)) chosen?.scrollIntoView({ block: "nearest" });
  rememberScroll();
}

function rememberScroll() {
  if (place.view === "timeline") amend({ at: `${Math.round(byId("timeline").scrollTop)}` });
}

function setTimelineToolbar(span) {
  const isMonth = span.days.length > 1;
  const names = [...new Set(days.map((day) => (isMonth ? day.name.slice(0, 7) : day.name)))];
  const goTo = (date) => go({ ...place, date, run: undefined });
  const step = (id, text, label, by) => {
    const date = names[names.indexOf(span.name) + by];
    return button(id, text, () => goTo(date), { "aria-label": label, disabled: date ? undefined : "" });
  };
  const options = names.map((name) => html("option", { selected: name === span.name ? "" : undefined }, name));
  const { opensAt } = data.timeline;
  const dayOfSpan = span.days.find((day) => day.name === opensAt) ?? span.days[0];
  setToolbar(
    place.only ? `Timeline of ${place.only}` : "Timeline",
    place.only && button("all-dags", "All DAGs", () => go({ ...place, only: undefined, at: undefined })),
    step("earlier", "‹", "Earlier", -1),
    html("select", { id: "date", "aria-label": "Date", change: (event) => goTo(event.target.value) }, options),
    step("later", "›", "Later", 1),
    button("day", "Day", () => goTo(dayOfSpan.name), { "aria-pressed": !isMonth }),
    button("month", "Month", () => goTo(span.name.slice(0, 7)), { "aria-pressed": isMonth }),
  );
}

// Returns the place of a run: in the present span if it is due there, or else on its own day if the page has that.
function placeOfRun(dag, { logical, due }) {
  const date = [spanNamed(place.date), ...days].find((span) => span.start <= due && due < span.end)?.name;
  const only = shownRuns.has(dag) ? place.only : undefined;
  return date && !lanes.get(dag).whyNot ? { view: "timeline", date, box: dag, run: asIso(logical), only } : undefined;
}

function runLink(dag, run, text) {
  const where = placeOfRun(dag, run);
  return where ? link(where, text) : text;
}

function describeSpan(span, takes) {
  const longest = d3.rollup(
    takes.filter((take) => take.forced),
    (all) => d3.greatest(all, (take) => take.forced),
    (take) => take.wait.dag,
  );
  const held = d3
    .sort(longest.values(), (take) => -take.forced)
    .map((take) => [
      runLink(take.wait.dag, take, take.wait.dag),
      aside(`waits ${showDuration(take.forced)} for ${take.wait.upstream}`),
    ]);
  const without = [...shownRuns]
    .filter(([, runs]) => !runs.length)
    .map(([dag]) => [link(placeOfDag(dag), dag), aside(lanes.get(dag).whyNot ?? `has no run in ${span.name}`)]);
  const total = plural(
    d3.sum(shownRuns.values(), (runs) => runs.length),
    "run",
  );
  const isThinned = takes.filter((take) => take.count).length > MOST_ARROWS;
  setPanel(
    span.name,
    `${total}, each at the time when it is due, in ${data.timeline.zone}. Click a run to see what it takes.` +
      (isThinned ? " There are too many arrows to draw, so select a DAG to see its own." : ""),
    legend(["run", "run"], ["held", "wait that the schedules force"], ["line", "from a run to one that takes it"]),
    listSection("Forced waits", held),
    without.length > 0 && listSection("Without runs here", without),
  );
}

function describeTake(take) {
  const { wait, count } = take;
  const dateOf = (logical, due) =>
    runLink(wait.upstream, { logical, due }, showMoment(logical, lanes.get(wait.upstream).zone));
  const [oldest, newest] = [dateOf(take.oldest, take.oldestDue), dateOf(take.newest, take.newestDue)];
  const several = [`${wait.anyWillDo ? "any of " : ""}the ${plural(count, "run")} from `, oldest, " to ", newest];
  const lead = take.due - take.passesAt;
  const timing =
    lead < 0
      ? `has to wait ${showDuration(-lead)}`
      : lead
        ? `due ${showDuration(lead)} earlier`
        : "due at the same time";
  return [
    html("b", {}, wait.upstream),
    html("div", {}, count > 1 ? several : count ? ["the run of ", oldest] : "no run to take"),
    aside(`${wait.rule}${count ? `; ${timing}` : ""}\nfor ${wait.targets.join(", ")}`),
  ];
}

function describeLane(lane, span) {
  const runs = runsOf(lane, span);
  const run = runs.find((each) => asIso(each.logical) === place.run) ?? (runs.length === 1 ? runs[0] : undefined);
  const isOfRun = (take) => take.logical === run?.logical;
  const takes = data.timeline.waits
    .filter((wait) => wait.dag === lane.dag)
    .flatMap((wait) => takesOf(wait, span).filter(isOfRun));
  const entry = (each) => [
    runLink(lane.dag, each, showMoment(each.logical, lane.zone)),
    aside(`due ${showMoment(each.due, lane.zone)}`),
  ];
  const listed = runs.slice(0, MOST_RUNS_LISTED);
  setPanel(
    lane.dag,
    project.boxes.get(lane.dag).subtitle,
    actions(
      dags.has(lane.dag) && buttonLink(placeOfDag(lane.dag), "Tasks"),
      place.only !== lane.dag && buttonLink({ ...place, only: lane.dag, at: undefined }, "Only its waits"),
    ),
    !runs.length && html("p", {}, `It ${lane.whyNot ?? `has no run in ${span.name}`}.`),
    run && html("section", {}, html("h3", {}, "Logical date"), html("p", {}, showMoment(run.logical, lane.zone))),
    run && html("section", {}, html("h3", {}, "Due"), html("p", {}, showMoment(run.due, lane.zone))),
    takes.length > 0 && listSection("Takes", d3.sort(takes, (take) => -take.forced).map(describeTake), "takes"),
    runs.length > 1 &&
      listSection(
        listed.length < runs.length ? `The first of ${plural(runs.length, "run")}` : "Runs",
        listed.map(entry),
      ),
  );
}

// Up and down go from lane to lane, left and right from run to run, and Enter selects the lane.
byId("timeline").addEventListener("keydown", (event) => {
  const lane = event.target.closest(".lane");
  if (!lane || event.altKey || event.metaKey || !(event.key in ARROW_KEYS || event.key === "Enter")) return;
  event.preventDefault();
  const [right, down] = ARROW_KEYS[event.key] ?? [0, 0];
  if (down) {
    const all = [...byId("timeline").querySelectorAll(".lane")];
    return all[all.indexOf(lane) + down]?.focus();
  }
  const [dag, runs] = [lane.dataset.id, shownRuns.get(lane.dataset.id)];
  const now = dag === place.box ? runs.findIndex((run) => asIso(run.logical) === place.run) : -1;
  const run = right ? runs[Math.max(0, Math.min(runs.length - 1, now + right))] : runs[now];
  go({ ...place, box: dag, run: run && asIso(run.logical) });
});

// Browsers limit how often the address may change.
let scrollTimer;
byId("timeline").addEventListener("scroll", () => {
  if (place.view === "timeline") place.at = `${Math.round(byId("timeline").scrollTop)}`;
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberScroll, 100);
});
