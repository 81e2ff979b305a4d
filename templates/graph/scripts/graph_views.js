// Shows the views that are drawn as graphs: the project, the DAGs around one, and one DAG's tasks.

// The graph that is shown, with all its boxes, and the ids of its open groups.
let graph = project;
let openGroups = new Set();
const graphs = new Map();
const layouts = new Map();

// Corrects what is stale in the place, and says so.
function checkGraphPlace() {
  const isTasks = place.view === "tasks";
  if (place.view !== "project" && !(isTasks ? dags : project.boxes).has(place.dag)) {
    const isExternal = project.boxes.has(place.dag);
    if (isExternal) notify(`“${place.dag}” is an external DAG, whose tasks this project does not know.`);
    else
      notify(
        place.dag ? `This project has no DAG “${place.dag}”. It may be renamed or removed.` : "This link names no DAG.",
      );
    place = { view: "project", box: isExternal ? place.dag : undefined };
  } else if (isTasks && place.box) {
    const box = findBox(place.dag, place.box);
    if (!box) notify(`“${place.dag}” has no task “${place.box}”. It may be renamed or removed.`);
    if (!box || (box.kind === "generated" && !place.generated)) place.at = undefined;
    place = { ...place, box: box?.id, generated: box?.kind === "generated" ? "1" : place.generated };
  }
}

// A drawing refers to the arrows of its graph, so each graph is made only once.
function graphOf(subject) {
  if (place.view === "project") return project;
  if (!graphs.has(subject)) {
    const { view, dag, generated } = place;
    graphs.set(subject, view === "tasks" ? graphOfTasks(dag, generated) : graphAround(dag, view));
  }
  return graphs.get(subject);
}

const openOption = (open) => (open.size > 1 && open.size === graph.groups().length ? "*" : [...open].sort().join(","));

// Returns what to draw. Among many DAGs, a box is narrow and has only its name, and an arrow has no label.
function visibleParts(open) {
  const { boxes, arrows } = graph.folded(open);
  if (place.view === "tasks" || boxes.length <= CROWDED) return { boxes, arrows };
  return {
    boxes: boxes.map((box) => ({ ...box, subtitle: "", widest: WIDEST_LINE / 2 })),
    arrows: arrows.map((arrow) => ({ ...arrow, label: "" })),
  };
}

// Returns the layout with these groups open. It keeps the direction of the one with none open.
function layoutOf(subject, open) {
  const key = `${subject} ${openOption(open)}`;
  if (!layouts.has(key)) {
    const parts = visibleParts(open);
    const followsFolded = open.size && parts.boxes.length <= CROWDED;
    const laid = followsFolded
      ? layoutOf(subject, new Set()).then(({ direction }) => layOut(parts, direction))
      : layOutInBestDirection(parts);
    layouts.set(key, laid);
  }
  return layouts.get(key);
}

async function showGraph(isOutdated) {
  checkGraphPlace();
  const subject = addressOf({ view: place.view, dag: place.dag, generated: place.generated });
  graph = graphOf(subject);
  if (place.box && !graph.boxes.has(place.box)) {
    notify(`There is no DAG “${place.box}” in this view. It may be renamed or removed.`);
    place = { ...place, box: undefined, at: undefined };
  }
  const wanted = new Set([...(place.open ?? "").split(","), ...(place.box ? graph.ancestors(place.box) : [])]);
  openGroups = new Set(graph.groups().filter((id) => place.open === "*" || wanted.has(id)));
  place.open = openOption(openGroups);

  const [before, key] = [drawing, `${subject} ${place.open}`];
  if (before.key !== key) {
    const laid = await layoutOf(subject, openGroups);
    if (isOutdated()) return;
    draw(laid, key);
  }
  if (place.view === "tasks") describeTasks();
  else describeDags();
  switchStage("graph");
  markSelection(graph, openGroups, place.box);
  position(before);
  makeTabStop(drawing.boxes.get(place.box) ?? [...drawing.boxes.values()].find(isOnScreen) ?? entryBox());
  amend({ at: viewpoint() });
}

// The box that has just been opened or folded, as it was drawn before.
let toggled = null;

// Chooses what part of the drawing to show. `before` is the drawing that was on the canvas until now.
function position(before) {
  const chosen = drawing.boxes.get(place.box);
  const [anchor, scale] = [toggled, currentTransform().k];
  toggled = null;
  if (anchor && anchor.id === place.box) {
    const [x, y] = middleOf(visibleArea());
    return lookAt([x + chosen.x - anchor.x, y + chosen.y - anchor.y], scale);
  }
  if (place.at && restoreViewpoint(place.at)) {
    // A link from before the specs changed may point at nothing.
    if (before === drawing || [...drawing.boxes.values()].some(isOnScreen)) return;
  } else if (place.at) notify("The position in this link is malformed, so the drawing opens as usual.");
  if (chosen && before === drawing && scale >= SMALLEST_LEGIBLE) {
    if (!isWhollyOnScreen(chosen)) reveal(chosen, scale);
  } else if (fittingScale() >= SMALLEST_LEGIBLE) fit();
  else if (place.view === "tasks") reveal(chosen ?? entryBox(), SMALLEST_READABLE);
  // A reach is shown whole, since its size is what the reader asked for.
  else if (place.dag && (!chosen || chosen.id === place.dag)) fit();
  else reveal(chosen ?? entryBox(), SMALLEST_LEGIBLE);
}

// Returns where a large drawing is best entered: at the box that most arrows leave, or the DAG's own nearest to it.
function entryBox() {
  const counts = d3.rollup(
    drawing.arrows,
    (arrows) => arrows.length,
    (arrow) => arrow.source,
  );
  const busiest = d3.greatest(drawing.boxes.values(), (box) => counts.get(box.id) ?? 0);
  const own = [...drawing.boxes.values()].filter((box) => !["other", "asset"].includes(box.kind));
  return d3.least(own, (box) => Math.hypot(box.x - busiest.x, box.y - busiest.y));
}

// Returns the place that selects a box of the present view, and brings it onto the screen.
const selecting = (box) => ({ ...place, box, at: undefined });

function toggle(id) {
  const open = new Set(openGroups);
  if (!open.delete(id)) open.add(id);
  toggled = drawing.boxes.get(id);
  go({ ...selecting(id), open: openOption(open) });
}

// Selects a box and leaves the drawing where it is. A box that stands for another run leads there.
function choose(box) {
  go(box?.leads_to ? placeOfDag(...box.leads_to) : { ...place, box: box?.id });
}

function enter(box) {
  if (box.kind === "group") toggle(box.id);
  else if (box.kind === "dag") go(placeOfDag(box.id));
}

byId("canvas").addEventListener("click", (event) => {
  // The second click of a double-click may land on a drawing that the first has changed.
  if (isBusy() || event.detail > 1) return;
  if (event.target.closest(".handle")) toggle(boxAt(event).id);
  else choose(boxAt(event));
});
byId("canvas").addEventListener("dblclick", (event) => {
  const box = boxAt(event);
  if (box && box.id === place.box && !isBusy() && !event.target.closest(".handle")) enter(box);
});
byId("canvas").addEventListener("keydown", (event) => {
  const box = boxAt(event);
  if (!box || isBusy() || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  if (box.id === place.box) enter(box);
  else choose(box);
});
