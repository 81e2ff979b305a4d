"use strict";
// Sizes the boxes, and has ELK place them and route the arrows. It works in a thread of its own, so nothing freezes.

const elk = new ELK({
  workerUrl: URL.createObjectURL(new Blob([document.getElementById("elk-worker").textContent])),
  algorithms: ["layered"],
});

const FONTS = { title: "600 13px", subtitle: "11px", note: "11px" };
const LINE_HEIGHT = 15;
const PADDING = { x: 10, y: 6 };
const HANDLE_WIDTH = 22;
const WIDEST_LINE = 320;
// Above this many boxes, a drawing leaves out what would take room or time.
const CROWDED = 40;
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, style) {
  ruler.font = `${FONTS[style]} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

// A long name is wrapped and never shortened, since names often differ only in their middle.
function wrapped(text, style, widest = WIDEST_LINE) {
  const lines = [];
  for (const paragraph of text ? text.split("\n") : []) {
    let line = "";
    for (const word of paragraph.match(/[^ _./]{1,32}[ _./]*|[ _./]+/g) ?? []) {
      if (line && widthOf(line + word, style) > widest) {
        lines.push(line);
        line = "";
      }
      line += word;
    }
    lines.push(line);
  }
  return lines.map((line) => ({ text: line, style, width: widthOf(line, style) }));
}

function sizeOf(lines) {
  return { width: Math.max(0, ...lines.map((line) => line.width)), height: LINE_HEIGHT * lines.length };
}

function elkNode(box, index) {
  const lines = Object.keys(FONTS).flatMap((style) => wrapped(box[style], style, box.widest));
  const text = sizeOf(lines);
  const width = Math.ceil(text.width) + 2 * PADDING.x + (box.kind === "group" ? HANDLE_WIDTH : 0);
  const height = text.height + 2 * PADDING.y;
  const node = { id: `n${index}`, width, height, children: [] };
  // The arrows from one box share a trunk. Those into one do not, or no one could tell which leads where.
  if (!box.isOpen) node.ports = [{ id: `p${index}` }];
  return { node, lines };
}

function spacing(isCrowded) {
  return {
    "elk.spacing.nodeNode": isCrowded ? 6 : 16,
    "elk.spacing.edgeNode": 6,
    "elk.spacing.edgeEdge": isCrowded ? 4 : 8,
    "elk.spacing.componentComponent": isCrowded ? 18 : 24,
    "elk.layered.spacing.nodeNodeBetweenLayers": 32,
    "elk.layered.spacing.edgeNodeBetweenLayers": 14,
    "elk.layered.spacing.edgeEdgeBetweenLayers": 6,
    "elk.layered.thoroughness": isCrowded ? 1 : 7,
    // The simple placement bends more arrows, but leaves no gaps between boxes.
    "elk.layered.nodePlacement.strategy": isCrowded ? "SIMPLE" : "BRANDES_KOEPF",
    "elk.layered.crossingMinimization.greedySwitch.type": isCrowded ? "OFF" : "TWO_SIDED",
    "elk.aspectRatio": isCrowded ? 0.7 : 1.4,
    "elk.json.shapeCoords": "ROOT",
    "elk.json.edgeCoords": "ROOT",
  };
}

// Makes a node large enough for its own text, above the nodes inside it.
function holderOptions({ width, height }, direction) {
  // ELK turns the minimum size along with the direction.
  const minimum = direction === "DOWN" ? `(${height},${width})` : `(${width},${height})`;
  return {
    "elk.padding": `[top=${height + 4},left=12,bottom=12,right=12]`,
    "elk.nodeSize.constraints": "MINIMUM_SIZE",
    "elk.nodeSize.minimum": minimum,
  };
}

// Returns the boxes with their places and lines of text, and the arrows with their points. A parent precedes its boxes.
async function layOut({ boxes, arrows }, direction) {
  const options = spacing(boxes.length > CROWDED);
  const parts = new Map(boxes.map((box, index) => [box.id, elkNode(box, index)]));
  const root = { id: "root", children: [], layoutOptions: { ...options, "elk.direction": direction } };
  for (const box of boxes) {
    const { node } = parts.get(box.id);
    (parts.get(box.parent)?.node ?? root).children.push(node);
    if (!box.isOpen) continue;
    node.layoutOptions = { ...options, ...holderOptions(node, direction) };
    root.layoutOptions["elk.hierarchyHandling"] = "INCLUDE_CHILDREN";
  }
  const labels = arrows.map((arrow) => wrapped(arrow.label, "subtitle"));
  root.edges = arrows.map((arrow, index) => {
    const [source, target] = [parts.get(arrow.source).node, parts.get(arrow.target).node];
    return {
      id: `e${index}`,
      sources: [(source.ports?.[0] ?? source).id],
      targets: [target.id],
      labels: arrow.label ? [{ text: arrow.label, ...sizeOf(labels[index]) }] : [],
    };
  });

  const laid = await elk.layout(root);
  const inside = (node) => (node.children ?? []).flatMap((child) => [child, ...inside(child)]);
  const placed = new Map(inside(laid).map((node) => [node.id, node]));
  return {
    direction,
    width: laid.width,
    height: laid.height,
    boxes: boxes.map((box) => {
      const { node, lines } = parts.get(box.id);
      const { x, y, width, height } = placed.get(node.id);
      return { ...box, lines, x, y, width, height };
    }),
    arrows: arrows.map((arrow, index) => {
      const { sections, labels: [label] = [] } = laid.edges[index];
      const points = sections.flatMap((part) => [part.startPoint, ...(part.bendPoints ?? []), part.endPoint]);
      return { ...arrow, points, lines: labels[index], labelAt: label };
    }),
  };
}

// Long chains read better downwards, and wide fans sideways. The window has no say, so a link fits every screen.
async function layOutInBestDirection(view) {
  const sideways = await layOut(view, "RIGHT");
  const fit = ({ width, height }) => Math.min(1, 1000 / width, 740 / height);
  if (view.boxes.length > CROWDED || fit(sideways) === 1) return sideways;
  const downwards = await layOut(view, "DOWN");
  return fit(downwards) > fit(sideways) ? downwards : sideways;
}
