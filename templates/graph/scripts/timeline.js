// Draws the timeline: a lane for each DAG with its runs, a bar for each forced wait, and arrows for the runs taken.

// More arrows than these would hide the runs, so then only those of forced waits and of the selection are drawn.
const MOST_ARROWS = 150;
const MOST_ARROWS_OF_A_DAG = 1500;
// Below this width, a lane's name stands above its runs and not beside them.
const NARROW = 640;
const AXIS_HEIGHT = 28;

// Returns the ids of the DAGs in the order of their lanes.
// The longest forced waits come first, each below the DAG that holds it up. The rest follow by their first run.
function laneOrder(runs, takes) {
  const held = d3.sort(
    takes.filter((take) => take.forced),
    (take) => -take.forced,
  );
  const linked = new Set(takes.flatMap(({ wait }) => [wait.upstream, wait.dag]));
  const shown = [...runs.keys()].filter((dag) => runs.get(dag).length || linked.has(dag));
  const rest = d3.sort(
    shown,
    (dag) => !linked.has(dag),
    (dag) => runs.get(dag)[0]?.due ?? -Infinity,
  );
  return [...new Set([...held.flatMap(({ wait }) => [wait.upstream, wait.dag]), ...rest])];
}

// Returns the lines of the grid: a month's days, or a day's hours.
function ticksOf(span) {
  if (span.days.length > 1)
    return span.days.map((day) => ({ at: day.start, text: `${Number(day.name.slice(8))}`, day }));
  return d3.range(span.start, span.end, HOUR).map((at) => ({ at, text: wallTime(at, data.timeline.zone).slice(11) }));
}

function axisElement(ticks, x, width) {
  const room = ticks[0].day ? 20 : 56;
  const stride = Math.ceil(room / (x(ticks[1].at) - x(ticks[0].at)));
  const labels = ticks
    .filter((_, index) => index % stride === 0)
    .map(({ at, text, day }) => {
      if (!day) return svg("text", { x: x(at), y: 19, "text-anchor": at === ticks[0].at ? "start" : "middle" }, text);
      const label = svg("text", { x: x((day.start + day.end) / 2), y: 19, "text-anchor": "middle" }, text);
      return svg("a", { href: addressOf({ ...place, date: day.name, run: undefined }), tabindex: -1 }, label);
    });
  return svg("svg", { class: "axis", width, height: AXIS_HEIGHT }, labels);
}

// Returns the arrow from the run that lets a wait pass to the waiting run, with a line along any others that it takes.
function takeElement(take, x, yOf) {
  const { wait, forced } = take;
  const [fromY, toY] = [yOf(wait.upstream), yOf(wait.dag)];
  const [fromX, toX] = [x(take.passesAt), x(take.due + forced)];
  const down = toY > fromY ? 1 : -1;
  // A wait for the DAG's own past arcs over its lane.
  const [tipY, bend] = fromY === toY ? [toY - 4, toY - 16] : [toY - 5 * down, (fromY + toY) / 2];
  const heading = fromY === toY ? 1 : down;
  const isMarked = place.box === wait.dag || place.box === wait.upstream;
  const isOfAnotherRun = place.run && place.box === wait.dag && place.run !== asIso(take.logical);
  return svg(
    "g",
    {
      class: `take${forced ? " forced" : ""}${isMarked && !isOfAnotherRun ? " marked" : ""}`,
      "data-dag": wait.dag,
      "data-upstream": wait.upstream,
    },
    take.count > 1 && svg("path", { class: "taken", d: `M${x(take.oldestDue)},${fromY}H${x(take.newestDue)}` }),
    svg("path", { d: `M${fromX},${fromY}C${fromX},${bend} ${toX},${bend} ${toX},${tipY}` }),
    svg("polygon", { points: `${toX},${tipY} ${toX - 3},${tipY - 6 * heading} ${toX + 3},${tipY - 6 * heading}` }),
  );
}

// Returns a bar for each run of a lane that has to wait, from when it is due until its last wait can pass.
function barElements(takes, x, y) {
  const longest = d3.rollup(
    takes.filter((take) => take.forced),
    (all) => d3.greatest(all, (take) => take.forced),
    (take) => take.logical,
  );
  return [...longest.values()].map(({ due, forced }) => {
    const [left, width] = [x(due), Math.max(2, x(due + forced) - x(due))];
    const text = showDuration(forced);
    const label = [`waits ${text}`, text].find((each) => widthOf(each, "subtitle") + 16 < width);
    return svg(
      "g",
      { class: "held" },
      svg("title", {}, `Has to wait ${text}`),
      svg("rect", { x: left, y: y - 7, width, height: 14, rx: 3 }),
      label && svg("text", { x: left + 9, y: y + 4 }, label),
    );
  });
}

// Draws the lanes of `order`. `runs` has each DAG's runs in the span, and `takes` what they take.
function drawTimeline(span, order, runs, takes) {
  const width = byId("timeline").clientWidth;
  const isNarrow = width < NARROW;
  const laneHeight = isNarrow ? 38 : order.length > CROWDED ? 24 : 34;
  const widestName = d3.max(order, (dag) => widthOf(dag, "title")) ?? 0;
  const namesWidth = isNarrow ? 0 : Math.min(widestName + 16, 0.36 * width);
  const scale = d3.scaleLinear([span.start, span.end], [namesWidth + 16, width - 16]);
  // What is due outside the span is put just beyond its edge, clear of the runs there.
  const x = (moment) => (moment < span.start ? namesWidth + 3 : moment > span.end ? width - 3 : scale(moment));
  const tops = new Map(order.map((dag, index) => [dag, index * laneHeight]));
  const yOf = (dag) => tops.get(dag) + (isNarrow ? 27 : laneHeight / 2);
  const height = order.length * laneHeight;
  const takesByDag = d3.group(takes, (take) => take.wait.dag);

  const laneElement = (dag) => {
    const choose = (event) => {
      const [pointerX] = d3.pointer(event);
      const distance = (run) => Math.abs(x(run.due) - pointerX);
      const nearest = d3.least(runs.get(dag), distance);
      go({ ...place, box: dag, run: nearest && distance(nearest) < 12 ? asIso(nearest.logical) : undefined });
    };
    const name = svg("text", { x: 8, y: isNarrow ? 14 : laneHeight / 2 + 4 }, dag);
    return svg(
      "g",
      {
        class: `lane${dag === place.box ? " chosen" : ""}`,
        "data-id": dag,
        role: "button",
        tabindex: -1,
        click: choose,
      },
      svg("title", {}, dag),
      svg("rect", { y: tops.get(dag), width, height: laneHeight }),
      svg("svg", { y: tops.get(dag), width: namesWidth || width, height: laneHeight }, name),
    );
  };
  const runsElement = (dag) => {
    const dots = (some) => some.map((run) => `M${x(run.due).toFixed(1)},${yOf(dag)}h0`).join("");
    const chosen = runs.get(dag).filter((run) => dag === place.box && asIso(run.logical) === place.run);
    return svg(
      "g",
      { class: `runs${runs.get(dag).length * 10 > width - namesWidth ? " dense" : ""}`, "data-id": dag },
      barElements(takesByDag.get(dag) ?? [], x, yOf(dag)),
      svg("path", { d: dots(runs.get(dag)) }),
      chosen.length > 0 && svg("path", { class: "chosen", d: dots(chosen) }),
    );
  };

  const ticks = ticksOf(span);
  const grid = svg("path", { class: "grid", d: ticks.map(({ at }) => `M${x(at)},0V${height}`).join("") });
  const arrows = arrowsToDraw(takes).map((take) => takeElement(take, x, yOf));
  const className = `lanes${place.box ? " has-selection" : ""}`;
  const body = svg(
    "svg",
    { class: className, width, height },
    svg("g", {}, grid, arrows),
    order.map(laneElement),
    order.map(runsElement),
  );
  const nothing = html("p", { class: "nothing" }, `No run is due in ${span.name}.`);
  setContent(byId("timeline"), axisElement(ticks, x, width), order.length ? body : nothing);
}

function arrowsToDraw(takes) {
  const all = takes.filter((take) => take.count);
  if (all.length <= MOST_ARROWS) return all;
  const ofSelected = all.filter(({ wait }) => place.box === wait.dag || place.box === wait.upstream);
  const ofSelectedRun = ofSelected.filter((take) => take.wait.dag === place.box && asIso(take.logical) === place.run);
  const forced = all.filter((take) => take.forced);
  const ifAtMost = (most, some) => (some.length <= most ? some : []);
  return [
    ...new Set([...ifAtMost(MOST_ARROWS, forced), ...ifAtMost(MOST_ARROWS_OF_A_DAG, ofSelected), ...ofSelectedRun]),
  ];
}
