// Says in the toolbar and the panel what a graph view shows, and what is selected in it.

const STEP_KINDS = ["task", "group", "branch"];
const REACH_HEADINGS = { near: "Next to", upstream: "Upstream of", downstream: "Downstream of", around: "Around" };
const REACH_KEYS = [
  ["upstream", "upstream of the selection"],
  ["downstream", "downstream of it"],
];
const ARROW_KINDS = [
  ["line wait", "wait"],
  ["line child", "child run"],
  ["line asset", "asset"],
];

function reachSections(whole, id, entryOf) {
  return ["downstream", "upstream"].map((direction) => {
    const reached = [...whole.reach(id, direction).distances].filter(([each]) => !whole.members.has(each));
    const heading = direction === "upstream" ? "Upstream" : "Downstream";
    return listSection(
      heading,
      reached.map(([each, distance]) => entryOf(each, distance, direction)),
      direction,
    );
  });
}

function describeDags() {
  const isWhole = place.view === "project";
  const size = plural(graph.boxes.size - (isWhole ? 0 : 1), "DAG");
  setToolbar(isWhole ? `Project: ${size}` : `${REACH_HEADINGS[place.view]} ${place.dag}: ${size}`);
  const id = place.box ?? place.dag;
  if (id) return describeDag(project.boxes.get(id));
  const reach = new Map([...graph.boxes.keys()].map((each) => [each, graph.reach(each, "downstream").distances.size]));
  const entries = d3
    .sort(reach, ([, count]) => -count)
    .map(([each, count]) => [link(selecting(each), each), aside(count && `${count} downstream`)]);
  const hint =
    "Click a DAG to see what it reaches, and double-click it for its tasks. Drag to pan, and use the wheel to zoom.";
  setPanel(
    "Project",
    hint,
    legend(...ARROW_KINDS, ["other", "external DAG"], ...REACH_KEYS),
    listSection("DAGs", entries),
  );
}

function describeDag(box) {
  const entry = (id, distance, direction) => {
    const [source, target] = direction === "downstream" ? [box.id, id] : [id, box.id];
    const labels = project.arrows
      .filter((arrow) => arrow.source === source && arrow.target === target)
      .map((arrow) => arrow.label);
    const where = graph.boxes.has(id) ? selecting(id) : { view: "project", box: id };
    return [link(where, id), aside(labels.join("\n") || `${distance} links away`)];
  };
  const only = (view) => {
    const count = project.reach(box.id, view).distances.size;
    return count > 0 && buttonLink({ view, dag: box.id, box: box.id }, `Show ${count} ${view}`);
  };
  setPanel(
    box.title,
    box.subtitle,
    actions(
      dags.has(box.id) && buttonLink(placeOfDag(box.id), "Tasks"),
      only("upstream"),
      only("downstream"),
      timelineLink(box.id),
    ),
    detailSections(box, placeOfDag),
    reachSections(project, box.id, entry),
  );
}

const timelineLink = (dag) =>
  buttonLink({ view: "timeline", date: data.timeline.opensAt, box: dag, only: dag }, "Timeline");

function describeTasks() {
  const { boxes } = dags.get(place.dag);
  const tasks = boxes.filter((box) => box.kind === "task");
  const generatedCount = d3.sum(boxes, (box) => (box.kind === "generated" ? box.task_ids.length : 0));
  const box = graph.boxes.get(place.box);
  const switchGenerated = () => {
    const kept = box?.kind === "generated" ? undefined : place.box;
    go({ ...selecting(kept), generated: place.generated ? undefined : "1" });
  };
  const isAllOpen = openGroups.size === graph.groups().length;
  const switchGroups = () => go({ ...selecting(isAllOpen ? undefined : place.box), open: isAllOpen ? "" : "*" });
  setToolbar(
    `${place.dag}: ${plural(tasks.length, "task")}`,
    graph.groups().length > 0 && button("all-groups", isAllOpen ? "Fold all groups" : "Open all groups", switchGroups),
    generatedCount > 0 &&
      button("generated", `${generatedCount} generated`, switchGenerated, { "aria-pressed": Boolean(place.generated) }),
  );
  if (box) return describeBox(box);
  const dag = project.boxes.get(place.dag);
  setPanel(
    dag.title,
    dag.subtitle,
    actions(buttonLink({ view: "around", dag: dag.id, box: dag.id }, "DAGs around it"), timelineLink(dag.id)),
    detailSections(dag, placeOfDag),
    legend(
      ["task", "written in a spec"],
      ["generated", "added by dagspec"],
      ["other", "in another run"],
      ...ARROW_KINDS,
      ...REACH_KEYS,
    ),
    stepsSection(),
  );
}

// Lists the steps that are directly inside a box or, without one, at the top of the DAG.
function stepsSection(id) {
  const steps = graph.members.get(id).filter((box) => [...STEP_KINDS, "arm"].includes(box.kind));
  return listSection(
    "Steps",
    d3.sort(steps, (box) => box.title).map((box) => link(selecting(box.id), box.title)),
  );
}

// Returns a box's full name. Its title leaves out the groups around it.
const fullName = (box) => (STEP_KINDS.includes(box.kind) ? box.id : box.title);

function describeBox(box) {
  const placeOf = (dag, id) => (dag === place.dag && id ? selecting(id) : placeOfDag(dag, id));
  const entry = (id) => link(selecting(id), fullName(graph.boxes.get(id)));
  setPanel(
    fullName(box),
    [box.subtitle, box.note].filter(Boolean).join("\n"),
    box.kind === "group" && actions(button("toggle", openGroups.has(box.id) ? "Fold" : "Open", () => toggle(box.id))),
    box.leads_to && actions(buttonLink(placeOfDag(...box.leads_to), "Go there")),
    detailSections(box, placeOf),
    graph.members.has(box.id) && stepsSection(box.id),
    box.kind !== "asset" && reachSections(graph, box.id, entry),
  );
}
