// Finds DAGs, steps, generated tasks and assets by any words of their names, and ranks them.

const MOST_HITS_SHOWN = 50;
const KIND_RANKS = { dag: 0, external: 0, task: 1, group: 1, branch: 1, asset: 2, generated: 3 };
let entries;
let hits = [];
let activeHit = 0;

// Returns all that can be found. An entry's `path` is `DAG/name`, as a wait would write it.
function searchEntries() {
  const entry = (box, name, dag, where) => {
    const path = (dag ? `${dag}/${name}` : name).toLowerCase();
    return { name, dag, where, path, kind: box.kind, lowered: name.toLowerCase() };
  };
  const ofDags = data.project.boxes.map((box) => entry(box, box.id, "", { view: "project", box: box.id }));
  const ofTasks = [...dags].flatMap(([dag, { boxes }]) =>
    boxes
      .filter((box) => box.kind in KIND_RANKS)
      .flatMap((box) => {
        const names = box.kind === "generated" ? box.task_ids : [fullName(box), ...(box.task_ids ?? [])];
        return [...new Set(names)].map((name) => entry(box, name, dag, placeOfDag(dag, box.id)));
      }),
  );
  return [...ofDags, ...ofTasks];
}

// Returns how well a word matches, from 0 for the whole name to 3 for the middle of a word.
function closeness({ lowered, path }, word) {
  const text = word.includes("/") ? path : lowered;
  if (text === word || text.endsWith(`.${word}`) || path.startsWith(`${word}/`)) return 0;
  if (text.startsWith(word)) return 1;
  return [..."_./-"].some((separator) => path.includes(separator + word)) ? 2 : 3;
}

function find(query) {
  entries ??= searchEntries();
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  // A DAG's name alone finds the DAG, and not each of its tasks.
  const isInOwnName = (entry) => words.some((word) => word.includes("/") || entry.lowered.includes(word));
  const found = entries.filter((entry) => words.every((word) => entry.path.includes(word)) && isInOwnName(entry));
  const isExact = (entry) => entry.lowered === words.join("_") || entry.path === words.join("/");
  return d3.sort(
    found,
    (entry) => !isExact(entry),
    (entry) => entry.kind === "generated",
    (entry) => d3.sum(words, (word) => closeness(entry, word)),
    (entry) => KIND_RANKS[entry.kind],
    (entry) => entry.name.length,
  );
}

function search() {
  const query = byId("search").value.trim();
  const found = query ? find(query) : [];
  hits = found.slice(0, MOST_HITS_SHOWN);
  const shown = hits.length < found.length ? `, the best ${hits.length} shown` : "";
  byId("hit-count").textContent = found.length
    ? plural(found.length, "hit") + shown
    : "No DAG, task or asset has all these words.";
  const option = (hit, index) => {
    const kind = { dag: "DAG", external: "external DAG", generated: "generated task" }[hit.kind] ?? hit.kind;
    const attributes = { id: `hit-${index}`, role: "option", click: () => openHit(hit) };
    return html("div", attributes, html("span", {}, hit.name), aside(hit.dag ? `${kind} in ${hit.dag}` : kind));
  };
  setContent(byId("hits"), hits.map(option));
  showResults(Boolean(query));
  activate(0);
}

function showResults(isShown) {
  byId("results").hidden = !isShown;
  byId("search").setAttribute("aria-expanded", isShown);
}

function activate(index) {
  activeHit = index;
  hits.forEach((_, each) => byId(`hit-${each}`).setAttribute("aria-selected", each === index));
  byId("search").setAttribute("aria-activedescendant", hits.length ? `hit-${index}` : "");
  byId(`hit-${index}`)?.scrollIntoView({ block: "nearest" });
}

// A hit stays in the present view if it is there, so that open groups and the timeline's date are kept.
function openHit({ where }) {
  byId("search").blur();
  if (place.view === "timeline" && where.view === "project") go({ view: "timeline", date: place.date, box: where.box });
  else go(where.view === place.view && where.dag === place.dag ? selecting(where.box) : where);
}

byId("search").addEventListener("input", search);
byId("search").addEventListener("focus", search);
byId("search").addEventListener("blur", () => showResults(false));
// Without this, pressing on a hit would take the focus and close the list before the click.
byId("results").addEventListener("mousedown", (event) => event.preventDefault());
byId("search").addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!hits.length || !(step || event.key === "Enter")) return;
  event.preventDefault();
  if (step) activate((activeHit + step + hits.length) % hits.length);
  else openHit(hits[activeHit]);
});

function startSearch() {
  byId("search").focus();
  byId("search").select();
}
