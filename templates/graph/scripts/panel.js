// Fills the toolbar and the panel of details. Both have a fixed place, so nothing moves when they change.

// Under any other heading stands code.
const PROSE_HEADINGS = ["Description", "Doc", "Owner", "Note", "Id in Airflow", "Written in"];

const link = (where, ...content) => html("a", { href: addressOf(where) }, ...content);
const buttonLink = (where, text) => html("a", { href: addressOf(where), class: "button" }, text);
const aside = (text) => text && html("small", {}, text);

// The id lets the focus return to a button after the toolbar is filled anew.
function button(id, text, click, attributes = {}) {
  return html("button", { id, click, ...attributes }, text);
}

function setToolbar(heading, ...controls) {
  document.title = `${heading} · dagspec graph`;
  byId("heading").textContent = heading;
  setContent(byId("controls"), ...controls);
}

function setPanel(title, subtitle, ...content) {
  setContent(byId("details"), html("h2", {}, title), subtitle && html("p", { class: "quiet" }, subtitle), ...content);
  byId("details").scrollTop = 0;
}

const actions = (...buttons) => html("p", { class: "actions" }, ...buttons);

// Returns a list under a heading with its count. Each item is the content of one entry.
function listSection(heading, items, className) {
  const list = html(
    "ul",
    {},
    items.map((item) => html("li", {}, item)),
  );
  const summary = html("summary", {}, `${heading} (${items.length.toLocaleString("en")})`);
  return html("details", { open: "", class: className }, summary, list);
}

// Returns a section for each heading among a box's details.
function detailSections(box, placeOf) {
  return [...d3.group(box.details ?? [], ([heading]) => heading)].map(([heading, details]) => {
    const [[, text, isLink]] = details;
    if (!isLink)
      return html(
        "section",
        {},
        html("h3", {}, heading),
        html(PROSE_HEADINGS.includes(heading) ? "p" : "pre", {}, text),
      );
    const items = details.map(([, lines, dag, id]) => {
      const [name, ...notes] = lines.split("\n");
      return [link(placeOf(dag, id), name), aside(notes.join("\n"))];
    });
    return listSection(heading, items);
  });
}

// Returns a key to the drawing. Each entry is the class of its sample, and its meaning.
function legend(...entries) {
  const items = entries.map(([kind, meaning]) => html("li", {}, html("i", { class: `key ${kind}` }), meaning));
  return html("ul", { class: "legend" }, items);
}
