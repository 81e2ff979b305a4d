// Pans and zooms the drawing, with d3-zoom, and keeps the overview map and the address in step with it.

// The scales at which every line of a box can be read, and at which its name still can.
const SMALLEST_READABLE = 0.8;
const SMALLEST_LEGIBLE = 0.65;
const MARGIN = 24;
const scene = byId("canvas").appendChild(svg("g", { id: "scene" }));
const windowOnMap = svg("rect", { class: "window" });
const canvas = d3.select("#canvas");
let drawingSize = { width: 1, height: 1 };

const zoom = d3
  .zoom()
  .scaleExtent([0.02, 4])
  .clickDistance(4)
  .on("zoom", ({ transform }) => {
    scene.setAttribute("transform", transform);
    updateMap();
  })
  .on("end", ({ sourceEvent }) => sourceEvent && rememberViewpoint());
canvas.call(zoom).on("dblclick.zoom", null);

const currentTransform = () => d3.zoomTransform(canvas.node());
const middleOf = (box) => [box.x + box.width / 2, box.y + box.height / 2];

// Returns the part of the drawing that is on the screen.
function visibleArea() {
  const { x, y, k } = currentTransform();
  const { clientWidth, clientHeight } = byId("stage");
  return { x: -x / k, y: -y / k, width: clientWidth / k, height: clientHeight / k };
}

function isOnScreen(box) {
  const area = visibleArea();
  const isAcross = box.x < area.x + area.width && area.x < box.x + box.width;
  return isAcross && box.y < area.y + area.height && area.y < box.y + box.height;
}

function isWhollyOnScreen(box) {
  const area = visibleArea();
  const isAcross = area.x <= box.x && box.x + box.width <= area.x + area.width;
  return isAcross && area.y <= box.y && box.y + box.height <= area.y + area.height;
}

function lookAt([x, y], scale) {
  const { clientWidth, clientHeight } = byId("stage");
  canvas.call(
    zoom.transform,
    d3.zoomIdentity
      .translate(clientWidth / 2, clientHeight / 2)
      .scale(scale)
      .translate(-x, -y),
  );
}

function fittingScale() {
  const { clientWidth, clientHeight } = byId("stage");
  const scale = Math.min(
    (clientWidth - MARGIN) / drawingSize.width,
    (clientHeight - MARGIN) / drawingSize.height,
    1.15,
  );
  return Math.max(scale, zoom.scaleExtent()[0]);
}

const fit = () => lookAt([drawingSize.width / 2, drawingSize.height / 2], fittingScale());

// Shows a box at a size that can be read, as near the middle as leaves no side of the window empty.
function reveal(box, scale) {
  const { clientWidth, clientHeight } = byId("stage");
  const along = (start, length, whole, pixels) => {
    const half = (pixels / 2 - MARGIN) / scale;
    // Of an open group that is larger than the window, the corner with its name is shown.
    const wanted = start + Math.min(length / 2, half);
    return whole <= 2 * half ? whole / 2 : Math.max(half, Math.min(whole - half, wanted));
  };
  const x = along(box.x, box.width, drawingSize.width, clientWidth);
  lookAt([x, along(box.y, box.height, drawingSize.height, clientHeight)], scale);
}

// Zooms about the box if it is on the screen, and otherwise about the middle.
function zoomBy(factor, box) {
  const pivot = box && isOnScreen(box) ? currentTransform().apply(middleOf(box)) : undefined;
  canvas.call(zoom.scaleBy, factor, pivot);
  rememberViewpoint();
}

function viewpoint() {
  const [x, y] = middleOf(visibleArea());
  return [x.toFixed(1), y.toFixed(1), currentTransform().k.toPrecision(5)].map(Number).join(",");
}

function rememberViewpoint() {
  if (place.view !== "timeline" && !isBusy()) amend({ at: viewpoint() });
}

// Goes to a viewpoint from the address, and tells whether that is one.
function restoreViewpoint(at) {
  const [x, y, scale] = at.split(",").map(Number);
  const [smallest, largest] = zoom.scaleExtent();
  if (!(Math.abs(x) + Math.abs(y) < 1e8 && scale >= smallest && scale <= largest)) return false;
  if (at !== viewpoint()) lookAt([x, y], scale);
  return true;
}

function drawMap({ width, height, boxes }) {
  drawingSize = { width, height };
  const outline = boxes
    .filter((box) => !box.isOpen)
    .map((box) => `M${box.x},${box.y}h${box.width}v${box.height}H${box.x}z`);
  byId("minimap").setAttribute("viewBox", `0 0 ${width} ${height}`);
  setContent(byId("minimap"), svg("path", { d: outline.join("") }), windowOnMap);
}

function updateMap() {
  filled(windowOnMap, visibleArea(), []);
  byId("minimap").classList.toggle("needless", isWhollyOnScreen({ x: 0, y: 0, ...drawingSize }));
}

d3.select("#minimap").call(
  d3
    .drag()
    .on("start drag", ({ sourceEvent }) => {
      const point = d3.pointer(sourceEvent.touches?.[0] ?? sourceEvent, byId("minimap"));
      lookAt(point, currentTransform().k);
    })
    .on("end", rememberViewpoint),
);
