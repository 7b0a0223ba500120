// The review page. Craters go by their number in the queue, and are fetched a page of chips at a time.

import { address, bindKeys, request, save } from "./api.js";
import { Viewer, circleFrom, colour, groundAddress, shape } from "./viewer.js";

const PAGE = 36;
const CHIP_DIAMETERS = 3.5;
const VIEW_DIAMETERS = 15;
const PREFETCHED = 3;
const FINDINGS = {
  added: "Added in review",
  known: "Only in the catalogue",
  dropped: "Label dropped as likely wrong",
  moved: "Label moved onto the crater",
  unlabelled: "Likely crater without a label",
};
const VERDICTS = { crater: "Crater", not_crater: "Not a crater", unsure: "Unsure" };

const element = (id) => document.getElementById(id);
const viewer = new Viewer(element("viewer"), { minZoom: -1.5 });
const { title, verdicts, typical_diameter_m } = await request("GET", "queue");
const pages = new Map();
const undoSteps = [];
let cursor = 0; // the place in the queue, which a look at a neighbouring crater does not change
let selected = null;
let shown = null; // the crater in the large view, which follows `selected` as soon as it is fetched
let shownPage = null;
let neighbours = [];

const sizeOf = (crater) => crater.diameter_m ?? typical_diameter_m ?? 10;
const pageOf = (number) => Math.floor(number / PAGE);
const percent = (probability) => (probability > 0.99 ? "> 99 %" : `${Math.round(100 * probability)} %`);

function fetchPage(page) {
  if (!pages.has(page)) pages.set(page, request("GET", `craters/${page * PAGE}-${(page + 1) * PAGE}`));
  return pages.get(page);
}

const fetchCrater = async (number) => (await fetchPage(pageOf(number)))[number % PAGE];

// The first crater without a verdict from `number` on, wrapping around, or -1.
function nextOpen(number) {
  const ahead = verdicts.indexOf("", number);
  return ahead >= 0 ? ahead : verdicts.indexOf("");
}

function chip(crater, view, caption, onClick) {
  const button = element("chip").content.firstElementChild.cloneNode(true);
  button.firstChild.src = groundAddress({ ...view, width_m: CHIP_DIAMETERS * sizeOf(crater), size_px: 128 });
  button.lastChild.textContent = caption;
  button.title = view.photo;
  button.dataset.number = crater.number;
  button.addEventListener("click", onClick);
  return button;
}

async function select(number, { movesCursor = true } = {}) {
  if (!(number in verdicts)) return;
  selected = number;
  if (movesCursor) cursor = number;
  const [crater, page] = await Promise.all([fetchCrater(number), fetchPage(pageOf(cursor))]);
  if (selected !== number) return;
  showCrater(crater, crater.views[0]);
  showPage(page);
  showVerdicts();
  element("chips").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  prefetch();
}

async function prefetch() {
  for (let ahead = 0, number = cursor; ahead < PREFETCHED && (number = nextOpen(number + 1)) >= 0; ahead++) {
    viewer.prefetch((await fetchCrater(number)).views[0]);
  }
}

function showPage(craters) {
  if (shownPage === craters) return;
  shownPage = craters;
  const caption = (crater) => crater.finding ?? percent(crater.probability);
  const chips = craters.map((crater) => chip(crater, crater.views[0], caption(crater), () => select(crater.number)));
  element("chips").replaceChildren(...chips);
  element("page").textContent = `Page ${pageOf(cursor) + 1} of ${pageOf(verdicts.length - 1) + 1}`;
}

function showCrater(crater, view) {
  const span_m = shown ? null : VIEW_DIAMETERS * sizeOf({});
  shown = crater;
  neighbours = [{ ...crater, ...view }];
  viewer.showAround(view, span_m);
  element("facts").textContent = [
    FINDINGS[crater.finding],
    crater.probability !== null && `Probability ${percent(crater.probability)}`,
    crater.diameter_m && `${crater.diameter_m.toFixed(1)} m across`,
    view.photo,
  ]
    .filter(Boolean)
    .join(" · ");
  const chips = crater.views.map((other) => {
    const found = crater.finding ? "" : other.probability === null ? "not detected" : percent(other.probability);
    const button = chip(crater, other, `${other.photo}\n${found}`, () => showCrater(crater, other));
    button.ariaPressed = other === view;
    return button;
  });
  element("views").replaceChildren(...chips);
  showMarks();
}

function showMarks() {
  viewer.marks.clearLayers();
  for (const ring of rings()) {
    const isSelected = ring.number === selected;
    const color = colour(verdicts[ring.number] || (isSelected ? "selected" : "open"));
    shape(ring, { color, weight: isSelected ? 3 : 1.25 }).addTo(viewer.marks);
  }
}

// A ring stands off from the rim, which is what the analyst has to see.
function rings() {
  const craters = neighbours.filter(({ number }) => verdicts[number] !== "withdrawn");
  return craters.map((crater) => ({ ...crater, diameter_m: 1.5 * sizeOf(crater) }));
}

function showVerdicts() {
  for (const button of element("chips").children) {
    button.dataset.verdict = verdicts[button.dataset.number];
    button.ariaPressed = Number(button.dataset.number) === selected;
  }
  const counts = { "": 0, crater: 0, not_crater: 0, unsure: 0, withdrawn: 0 };
  for (const verdict of verdicts) counts[verdict]++;
  for (const verdict in VERDICTS) {
    const button = document.querySelector(`header [data-verdict=${verdict}]`);
    button.querySelector("small").textContent = counts[verdict];
    button.ariaPressed = verdicts[selected] === verdict;
  }
  const total = verdicts.length - counts.withdrawn;
  Object.assign(element("progress"), { max: total, value: total - counts[""] });
  element("counts").textContent = counts[""]
    ? `${(total - counts[""]).toLocaleString("en")} of ${total.toLocaleString("en")} reviewed`
    : `All ${total.toLocaleString("en")} reviewed`;
  showMarks();
}

function store(number, verdict) {
  verdicts[number] = verdict;
  save(() => request("PUT", `craters/${number}`, { verdict: verdict in VERDICTS ? verdict : null }));
  showVerdicts();
}

function judge(verdict) {
  if (selected === null || shown?.number !== selected) return;
  const [number, earlier, place] = [selected, verdicts[selected], cursor];
  store(number, verdict);
  undoSteps.push(() => {
    store(number, earlier);
    cursor = place;
    select(number, { movesCursor: false });
  });
  select(nextOpen(cursor));
}

function addCrater(mark) {
  const photo = viewer.photo;
  save(async () => {
    const { number } = await request("POST", "craters", { photo, ...mark });
    if (number === null) return { notice: "Not added: off the searched ground" };
    verdicts[number] = "crater";
    pages.delete(pageOf(number));
    if (viewer.photo === photo) neighbours.push({ number, ...mark });
    undoSteps.push(() => store(number, "withdrawn"));
    showPage(await fetchPage(pageOf(cursor)));
    showVerdicts();
  });
}

function step(by) {
  select(Math.max(0, Math.min(cursor + by, verdicts.length - 1)));
}

const columns = () => getComputedStyle(element("chips")).gridTemplateColumns.split(" ").length;

viewer.onNewGround = async ({ photo, x, y, width_m }) => {
  const crater = shown;
  const found = await request("GET", address("nearby", { photo, x, y, width_m }));
  if (shown !== crater || viewer.photo !== photo) return;
  neighbours = found;
  showMarks();
};
viewer.onClick = (at) => {
  const crater = viewer.craterAt(rings(), at);
  if (crater) select(crater.number, { movesCursor: false });
  else addCrater(at);
};
viewer.drawing = (press) =>
  press.shiftKey ? { markFrom: circleFrom, style: { color: colour("crater") }, done: addCrater } : null;

element("title").textContent = title;
document.body.classList.toggle("empty", !verdicts.length);
bindKeys({
  c: () => judge("crater"),
  n: () => judge("not_crater"),
  u: () => judge("unsure"),
  z: () => undoSteps.pop()?.(),
  h: () => viewer.toggleMarks(),
  "+": () => viewer.map.zoomIn(),
  "-": () => viewer.map.zoomOut(),
  arrowleft: () => step(-1),
  arrowright: () => step(+1),
  arrowup: () => step(-columns()),
  arrowdown: () => step(+columns()),
  pageup: () => step(-PAGE),
  pagedown: () => step(+PAGE),
});
await select(Math.max(nextOpen(0), 0));
