"use strict";
// The address says what is shown: "#" the project, "#near/ID" a DAG's neighbours, "#tasks/ID[/TASK]" its tasks.
// Names reach the page only as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const dags = new Map(data.dags);
const byId = (id) => document.getElementById(id);
const CROWDED = 40;
const SMALLEST_READABLE = 0.8;
const ruler = document.createElement("canvas").getContext("2d");
let drawing = null;

function make(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "g", "rect", "text", "path", "polygon", "title"].includes(tag);
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const address = (...parts) => "#" + parts.map(encodeURIComponent).join("/");
const place = () => location.hash.slice(1).split("/").map(decodeURIComponent);
const shortened = (text) => (text.length > 46 ? `${text.slice(0, 22)}…${text.slice(-23)}` : text);

function widthOf(text, font) {
  ruler.font = `${font} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

function layOut(view, labelled, direction) {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ rankdir: direction, nodesep: 14, edgesep: labelled ? 10 : 2, ranksep: direction === "LR" ? 50 : 26 });
  const keys = new Map(view.boxes.map((box, index) => [box.id, `n${index}`]));
  const linked = new Set(view.arrows.flatMap((arrow) => [arrow.source, arrow.target]));
  const boxes = view.boxes.map((box) => {
    const width = Math.max(widthOf(shortened(box.title), "600 13px"), widthOf(shortened(box.subtitle), "11px"));
    return { ...box, width: width + 22, height: 40 };
  });
  boxes.filter((box) => linked.has(box.id)).forEach((box) => graph.setNode(keys.get(box.id), box));
  const arrows = view.arrows.map((arrow, index) => {
    const lines = labelled && arrow.label ? arrow.label.split("\n").map(shortened) : [];
    const width = Math.max(0, ...lines.map((line) => widthOf(line, "11px")));
    const edge = { ...arrow, text: arrow.label, lines, width, height: 14 * lines.length, labelpos: "c" };
    graph.setEdge(keys.get(arrow.source), keys.get(arrow.target), edge, `e${index}`);
    return edge;
  });
  if (linked.size) dagre.layout(graph);
  const size = { width: linked.size ? graph.graph().width : 0, height: linked.size ? graph.graph().height : 0 };
  placeInRows(boxes.filter((box) => !linked.has(box.id)), size);
  return { boxes, arrows, ...size };
}

// dagre would stack boxes without arrows in one long column.
function placeInRows(boxes, size) {
  const limit = Math.max(size.width, byId("canvas").clientWidth - 60);
  let x = 0;
  let y = size.height ? size.height + 40 : 0;
  for (const box of boxes) {
    if (x && x + box.width > limit) [x, y] = [0, y + 52];
    Object.assign(box, { x: x + box.width / 2, y: y + 20 });
    x += box.width + 12;
    Object.assign(size, { width: Math.max(size.width, x), height: y + 40 });
  }
}

function drawArrow(arrow) {
  const points = arrow.points;
  const [before, tip] = points.slice(-2);
  const curves = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    return `Q${point.x},${point.y} ${(point.x + next.x) / 2},${(point.y + next.y) / 2}`;
  });
  const angle = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  const top = arrow.y - 7 * arrow.lines.length + 11;
  return make(
    "g",
    { class: `arrow ${arrow.kind}` },
    make("title", {}, arrow.text),
    make("path", { d: `M${points[0].x},${points[0].y} ${curves.join(" ")} L${tip.x},${tip.y}` }),
    make("polygon", { points: "0,0 -8,-4 -8,4", transform: `translate(${tip.x},${tip.y}) rotate(${angle})` }),
    ...arrow.lines.map((line, index) => make("text", { x: arrow.x, y: top + 14 * index }, line)),
  );
}

function drawBox(box, arrows, choose) {
  const element = make(
    "g",
    { class: `box ${box.kind}`, transform: `translate(${box.x - box.width / 2},${box.y - 20})` },
    make("title", {}, box.title),
    make("rect", { width: box.width, height: 40, rx: 6 }),
    make("text", { class: "title", x: 11, y: 17 }, shortened(box.title)),
    make("text", { class: "subtitle", x: 11, y: 32 }, shortened(box.subtitle)),
  );
  const own = arrows.filter((arrow) => arrow.source === box.id || arrow.target === box.id);
  const light = (on) => own.forEach((arrow) => arrow.element.classList.toggle("lit", on));
  element.addEventListener("mouseenter", () => light(true));
  element.addEventListener("mouseleave", () => light(false));
  element.addEventListener("click", () => choose(box));
  return element;
}

function draw(view, labelled, choose) {
  const canvas = byId("canvas");
  const fitOf = (laid) => Math.min((canvas.clientWidth - 4) / (laid.width + 40), (canvas.clientHeight - 4) / (laid.height + 40));
  // Long chains read better downwards, and wide fans sideways.
  const directions = view.boxes.length > CROWDED ? ["LR"] : ["LR", "TB"];
  drawing = directions.map((one) => layOut(view, labelled, one)).reduce((a, b) => (fitOf(a) >= Math.min(1, fitOf(b)) ? a : b));
  drawing.fit = Math.min(1.15, fitOf(drawing));
  drawing.arrows.forEach((arrow) => (arrow.element = drawArrow(arrow)));
  drawing.boxes.forEach((box) => (box.element = drawBox(box, drawing.arrows, choose)));
  const attributes = { viewBox: `-20 -20 ${drawing.width + 40} ${drawing.height + 40}`, class: labelled ? "" : "crowded" };
  drawing.svg = make("svg", attributes, ...[...drawing.arrows, ...drawing.boxes].map((one) => one.element));
  canvas.replaceChildren(drawing.svg);
  zoom(Math.max(drawing.fit, SMALLEST_READABLE));
}

function zoom(scale) {
  drawing.scale = scale;
  drawing.svg.setAttribute("width", (drawing.width + 40) * scale);
  drawing.svg.setAttribute("height", (drawing.height + 40) * scale);
}

function select(id) {
  const box = drawing.boxes.find((one) => one.id === id);
  drawing.boxes.forEach((one) => one.element.classList.toggle("chosen", one === box));
  byId("details").hidden = !box;
  if (!box) return;
  const details = [box.subtitle, ...box.details].map((text) => make("pre", {}, text));
  byId("details").replaceChildren(make("b", {}, box.title), ...details);
  reveal(box);
}

const reveal = (box) => box.element.scrollIntoView({ block: "center", inline: "center" });

function showProject() {
  const { boxes, arrows } = data.project;
  const isSmall = boxes.length <= CROWDED;
  draw(data.project, isSmall, (box) => (location.hash = address(isSmall && dags.has(box.id) ? "tasks" : "near", box.id)));
  select(null);
  const degree = (box) => arrows.filter((arrow) => arrow.source === box.id).length;
  if (!isSmall) reveal(drawing.boxes.reduce((a, b) => (degree(a) >= degree(b) ? a : b)));
  const hint = isSmall ? "Click one to open its tasks." : "Click one to see its neighbours and their waits.";
  return [make("b", {}, "Project"), make("span", {}, `${boxes.length} DAGs. ${hint}`)];
}

function showNeighbours(id) {
  const arrows = data.project.arrows.filter((arrow) => arrow.source === id || arrow.target === id);
  const near = new Set([id, ...arrows.flatMap((arrow) => [arrow.source, arrow.target])]);
  const open = (box) => (location.hash = address(box.id === id && dags.has(id) ? "tasks" : "near", box.id));
  draw({ boxes: data.project.boxes.filter((box) => near.has(box.id)), arrows }, true, open);
  select(id);
  return dags.has(id) ? [make("a", { href: address("tasks", id) }, "Open its tasks")] : [];
}

function showTasks(id, task) {
  const open = (box) => (location.hash = address(dags.has(box.title) ? "tasks" : "near", box.title));
  draw(dags.get(id), true, (box) => (box.kind === "other" ? open(box) : select(box.id)));
  select(task);
  return [make("a", { href: address("near", id) }, "Show its neighbours")];
}

function show() {
  const [kind, id, task] = place();
  const known = data.project.boxes.some((box) => box.id === id);
  const links = !known ? showProject() : kind === "tasks" && dags.has(id) ? showTasks(id, task) : showNeighbours(id);
  byId("trail").replaceChildren(...(known ? [make("a", { href: "#" }, "Project"), make("b", {}, id)] : []), ...links);
  search();
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const matches = (box) => box.title.toLowerCase().includes(wanted);
  const entry = (box) =>
    make("a", { href: address(dags.has(box.id) ? "tasks" : "near", box.id), class: box.id === place()[1] ? "current" : "" }, box.id);
  const found = data.project.boxes.filter(matches).map(entry);
  for (const [id, view] of wanted ? dags : []) {
    for (const box of view.boxes.filter((one) => one.kind === "task" && matches(one))) {
      found.push(make("a", { href: address("tasks", id, box.id) }, box.title, make("small", {}, `in ${id}`)));
    }
  }
  byId("results").replaceChildren(...(found.length ? found : [make("p", {}, "Nothing has that name.")]));
  drawing.boxes.forEach((box) => box.element.classList.toggle("match", Boolean(wanted) && matches(box)));
}

byId("search").addEventListener("input", search);
byId("smaller").addEventListener("click", () => zoom(drawing.scale / 1.25));
byId("larger").addEventListener("click", () => zoom(drawing.scale * 1.25));
byId("fit").addEventListener("click", () => zoom(drawing.fit));
window.addEventListener("hashchange", show);
if (data.opened && !location.hash) location.hash = address("tasks", data.opened);
show();
