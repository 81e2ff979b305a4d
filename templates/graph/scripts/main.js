// Shows what the address names, whenever it changes, and handles the keys that work everywhere.

const ZOOM_STEP = 1.3;
let latestShowing = 0;

const isBusy = () => document.body.getAttribute("aria-busy") === "true";

function switchStage(name) {
  document.body.dataset.stage = name;
  byId("timeline").hidden = name !== "timeline";
  // The DAG that the reader is at stays selected in the other view.
  const box = place.view === "tasks" ? place.dag : (place.box ?? place.dag);
  byId("to-project").href = addressOf({ view: "project", box: name === "timeline" ? box : undefined });
  byId("to-timeline").href = addressOf({
    view: "timeline",
    date: place.date ?? data.timeline.opensAt,
    box: name === "timeline" ? undefined : box,
  });
  byId("to-project").setAttribute("aria-current", place.view === "project");
  byId("to-timeline").setAttribute("aria-current", name === "timeline");
}

async function show() {
  const showing = ++latestShowing;
  // A layout takes a while, and the reader may have gone on by then.
  const isOutdated = () => showing !== latestShowing;
  const focused = document.activeElement;
  document.body.setAttribute("aria-busy", true);
  byId("notice").hidden = true;
  const named = readAddress();
  if (!named) notify(`This link is malformed, so the whole project is shown: ${location.hash.slice(0, 200)}`);
  place = named ?? { view: "project" };
  try {
    if (place.view === "timeline") showTimeline();
    else await showGraph(isOutdated);
  } catch (error) {
    notify(`This view could not be drawn: ${error.message ?? error}`);
    throw error;
  } finally {
    if (!isOutdated()) document.body.setAttribute("aria-busy", false);
  }
  if (!isOutdated() && showing > 1) restoreFocus(focused);
}

// Whatever had the focus may be gone. It passes to that thing's successor, or else to the selection.
function restoreFocus(focused) {
  if (document.activeElement !== document.body && document.activeElement.checkVisibility?.() !== false) return;
  const stage = place.view === "timeline" ? byId("timeline") : scene;
  const successor = focused.matches("button, select") && byId(focused.id);
  (successor && !successor.disabled ? successor : stage.querySelector('[tabindex="0"]'))?.focus({
    preventScroll: true,
  });
}

const zoomIn = () => zoomBy(ZOOM_STEP, drawing.boxes.get(place.box));
const zoomOut = () => zoomBy(1 / ZOOM_STEP, drawing.boxes.get(place.box));

function zoomToFit() {
  fit();
  rememberViewpoint();
}

const GRAPH_KEYS = new Map([
  ["+", zoomIn],
  ["=", zoomIn],
  ["-", zoomOut],
  ["0", zoomToFit],
]);
const KEYS = new Map([
  ["/", startSearch],
  ["Escape", () => go({ ...place, box: undefined, run: undefined })],
]);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const action = KEYS.get(event.key) ?? (place.view !== "timeline" && GRAPH_KEYS.get(event.key));
  if (!action) return;
  event.preventDefault();
  action();
});
byId("larger").addEventListener("click", zoomIn);
byId("smaller").addEventListener("click", zoomOut);
byId("fit").addEventListener("click", zoomToFit);
byId("notice").addEventListener("click", () => (byId("notice").hidden = true));
window.addEventListener("popstate", show);
window.addEventListener("resize", () => (place.view === "timeline" ? showTimeline() : updateMap()));

if (data.opened && !location.hash) amend({ view: data.opened[0], dag: data.opened[1] });
show();
