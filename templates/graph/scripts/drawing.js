// Puts a laid-out graph on the canvas, marks what is selected, and lets the keyboard walk from box to box.

const ARROW_KEYS = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowDown: [0, 1], ArrowUp: [0, -1] };

// What is on the canvas: its `key`, its `direction`, its `boxes` by id and its `arrows`, each with its `element`.
let drawing = { boxes: new Map(), arrows: [] };

function textLines(lines, x, y) {
  return lines.map(({ text, style }, index) =>
    svg("text", { class: style, x, y: y + LINE_HEIGHT * index + 11.5 }, text),
  );
}

function arrowElement(arrow) {
  const { points, labelAt } = arrow;
  const [before, tip] = points.slice(-2);
  const angle = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  return svg(
    "g",
    { class: `arrow ${arrow.kind}`, "data-source": arrow.source, "data-target": arrow.target },
    svg("path", { d: `M${points.map((point) => `${point.x},${point.y}`).join("L")}` }),
    svg("polygon", { points: "0,0 -7,-3.5 -7,3.5", transform: `translate(${tip.x},${tip.y}) rotate(${angle})` }),
    labelAt && textLines(arrow.lines, labelAt.x, labelAt.y),
  );
}

function boxElement(box) {
  const isGroup = box.kind === "group";
  const handle = svg(
    "g",
    { class: "handle" },
    svg("rect", { x: 5, y: 5, width: 20, height: 20, rx: 4 }),
    svg("text", { x: 15, y: 20 }, box.isOpen ? "−" : "+"),
  );
  return svg(
    "g",
    {
      class: `box ${box.kind}${box.isOpen ? " open" : ""}`,
      transform: `translate(${box.x},${box.y})`,
      "data-id": box.id,
      tabindex: -1,
      role: "button",
      "aria-label": [box.title, box.subtitle].filter(Boolean).join(", "),
      "aria-expanded": isGroup ? box.isOpen : undefined,
    },
    svg("title", {}, box.title),
    svg("rect", { width: box.width, height: box.height, rx: box.kind === "asset" ? 16 : 6 }),
    isGroup && handle,
    textLines(box.lines, PADDING.x + (isGroup ? HANDLE_WIDTH : 0), PADDING.y),
  );
}

function draw(laid, key) {
  const boxes = laid.boxes.map((box) => ({ ...box, element: boxElement(box) }));
  const arrows = laid.arrows.map((arrow) => ({ ...arrow, element: arrowElement(arrow) }));
  const layer = (parts, attributes) =>
    svg(
      "g",
      attributes,
      parts.map((part) => part.element),
    );
  const [open, closed] = [boxes.filter((box) => box.isOpen), boxes.filter((box) => !box.isOpen)];
  setContent(scene, layer(open), layer(arrows, { id: "arrows" }), layer(closed));
  drawing = { key, direction: laid.direction, boxes: new Map(boxes.map((box) => [box.id, box])), arrows };
  drawMap(laid);
}

// Marks the selected box and what is upstream and downstream of it, and fades the rest.
function markSelection(graph, open, id) {
  scene.classList.toggle("has-selection", Boolean(id));
  for (const direction of ["upstream", "downstream"]) {
    const { distances, arrows } = id ? graph.reach(id, direction) : { distances: new Map(), arrows: new Set() };
    const reached = new Set([...distances.keys()].map((each) => graph.shownAs(each, open)));
    for (const box of drawing.boxes.values()) box.element.classList.toggle(direction, reached.has(box.id));
    for (const { element, standsFor } of drawing.arrows) {
      // Arrows share trunks, so a marked one must lie on top.
      if (
        element.classList.toggle(
          direction,
          standsFor.some((arrow) => arrows.has(arrow)),
        )
      )
        byId("arrows").append(element);
    }
  }
  const members = new Set(id ? graph.inside(id).map((box) => box.id) : []);
  for (const box of drawing.boxes.values()) {
    box.element.classList.toggle("chosen", box.id === id);
    box.element.classList.toggle("member", members.has(box.id));
  }
}

// Only one box is a stop for Tab, so that the key gets past the drawing.
function makeTabStop(box) {
  scene.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  box.element.setAttribute("tabindex", 0);
}

const boxAt = (event) => drawing.boxes.get(event.target.closest(".box")?.dataset.id);
const nameOf = (box) => ({
  x: box.x,
  y: box.y,
  width: Math.min(box.width, WIDEST_LINE),
  height: Math.min(box.height, 40),
});

// Returns the nearest box in a direction. One that lies off to the side counts as further away.
function boxBeside(from, [right, down]) {
  const [fromX, fromY] = middleOf(nameOf(from));
  const cost = (box) => {
    const [x, y] = middleOf(nameOf(box));
    const ahead = (x - fromX) * right + (y - fromY) * down;
    const gapAcross = right
      ? Math.abs(y - fromY)
      : Math.max(0, box.x - from.x - from.width, from.x - box.x - box.width);
    const isInSameColumn = right && box.x < from.x + nameOf(from).width && from.x < box.x + nameOf(box).width;
    return ahead > 0 && !isInSameColumn ? ahead + (right ? 1 : 20) * gapAcross : NaN;
  };
  return d3.least(
    [...drawing.boxes.values()].filter((box) => cost(box) >= 0),
    cost,
  );
}

function focusBox(box) {
  makeTabStop(box);
  box.element.focus({ preventScroll: true });
}

byId("canvas").addEventListener("keydown", (event) => {
  const box = boxAt(event);
  if (!box || !(event.key in ARROW_KEYS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const next = boxBeside(box, ARROW_KEYS[event.key]) ?? box;
  focusBox(next);
  const scale = currentTransform().k;
  if (scale < SMALLEST_READABLE || !isWhollyOnScreen(nameOf(next))) reveal(next, Math.max(scale, SMALLEST_READABLE));
  rememberViewpoint();
});
