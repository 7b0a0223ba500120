// The craters to review, as pages of chips, and the verdicts on them.

import { request, settled } from "./api.js";
import { count, element, fillChip, onButton, percent, showButtons } from "./dom.js";
import { changeMark, markToEdit, refuse } from "./edits.js";
import { squareAround } from "./geometry.js";
import { toPhoto } from "./photos.js";
import { frameFor, imageOf, pictureAddress } from "./pictures.js";
import { set, state, watch } from "./store.js";
import { fitting, isSeen } from "./viewer.js";

export const PAGE = 36;
const CHIP_DIAMETERS = 3.5;
const CHIP_PX = 128;
const VIEW_DIAMETERS = 15;
const PREFETCHED = 3;

const pageStart = () => state.cursor - (state.cursor % PAGE);
const ownView = (crater) => crater.views.find(({ photo }) => photo === crater.photo) ?? crater.views[0];
export const chipColumns = () => getComputedStyle(element("chips")).gridTemplateColumns.split(" ").length;
export const step = (by) => showRow(Math.max(0, Math.min(state.cursor + by, state.queue.length - 1)));
export const showNextOpen = (from = state.cursor) => showRow(nextOpen(from));

export function chipAddress(mark, { photo, x, y }) {
  const side_m = CHIP_DIAMETERS * (mark.diameter_m ?? state.job.typical_diameter_m);
  return pictureAddress({ photo, ...squareAround({ x, y }, side_m), size_px: CHIP_PX });
}

export function judge(verdict) {
  const mark = markToEdit();
  if (!mark) return;
  if (mark.kind !== "crater") return refuse("Only a crater gets a verdict");
  if (!isSeen(mark)) return refuse("Not judged: the selected crater is not in view");
  const row = state.queue.indexOf(mark.id);
  if (row >= 0) set({ verdicts: state.verdicts.with(row, verdict) });
  changeMark(mark.id, { verdict });
  if (verdict && state.panel === "queue" && row === state.cursor && !state.hasHandles) showNextOpen();
}

export async function showRow(row) {
  if (!(row in state.queue)) return;
  const id = state.queue[row];
  // Until it is in view, no key may judge the one before it again.
  set({ cursor: row, selected: null });
  if (!state.craters.has(id)) await fetchCraters([id]);
  if (state.queue[state.cursor] !== id || state.selected !== null) return;
  const view = ownView(state.craters.get(id));
  set({ selected: id, hasHandles: false, ...(view && { ...toPhoto(view.photo), view: viewAt(view) }) });
}

export function startQueue() {
  onButton(element("chips"), (id) => showRow(state.queue.indexOf(Number(id))));
  watch(["queue", "cursor", "selected"], settled(fetchWanted, 0));
  watch(["queue", "cursor", "selected", "craters", "verdicts"], showChips);
  watch(["verdicts"], showCounts);
  watch(["picture", "craters"], settled(prefetch, 0));
}

// The first row without a verdict from this one on, wrapping around, or -1.
function nextOpen(from) {
  const ahead = state.verdicts.indexOf(null, from);
  return ahead >= 0 ? ahead : state.verdicts.indexOf(null);
}

function rowsAhead() {
  const rows = [state.cursor];
  while (rows.length <= PREFETCHED) rows.push(nextOpen(rows.at(-1) + 1));
  return rows.slice(1).filter((row) => row >= 0);
}

// The analyst's own zoom stays, unless it is too wide to judge a crater.
function viewAt(point) {
  const usual = fitting(squareAround(point, VIEW_DIAMETERS * state.job.typical_diameter_m));
  const isClose = state.view.metresPerPixel <= 2 * usual.metresPerPixel;
  return isClose ? { ...usual, metresPerPixel: state.view.metresPerPixel } : usual;
}

async function fetchCraters(ids) {
  const { revision } = state;
  const fetched = await request(
    "GET",
    "craters",
    ids.map((id) => ["id", id]),
  );
  // A change that was stored meanwhile is newer than this answer.
  const isNews = ({ id }) => revision === state.revision || (!state.craters.has(id) && state.queue.includes(id));
  set({ craters: new Map([...state.craters, ...fetched.filter(isNews).map((crater) => [crater.id, crater])]) });
}

function fetchWanted() {
  const { queue, selected, craters } = state;
  const ids = [...queue.slice(pageStart(), pageStart() + PAGE), ...rowsAhead().map((row) => queue[row])];
  if (queue.includes(selected)) ids.push(selected);
  const wanted = [...new Set(ids)].filter((id) => !craters.has(id) || craters.get(id).isStale);
  if (wanted.length) fetchCraters(wanted);
}

function prefetch() {
  if (state.panel !== "queue" || !state.picture) return;
  for (const crater of rowsAhead().map((row) => state.craters.get(state.queue[row]))) {
    const view = crater && ownView(crater);
    if (view) imageOf({ photo: view.photo, ...state.tone, ...frameFor(viewAt(view), state.size) });
  }
}

function showChips() {
  const { queue, cursor, craters } = state;
  const start = pageStart();
  showButtons(element("chips"), "chip", queue.slice(start, start + PAGE), (button, id, row) => {
    const crater = craters.get(id);
    const view = crater && ownView(crater);
    if (view) fillChip(button, chipAddress(crater, view), crater.note || percent(crater.probability));
    button.dataset.row = start + row;
    button.dataset.verdict = state.verdicts[start + row] ?? "";
    button.ariaPressed = id === state.selected;
    button.ariaCurrent = start + row === cursor;
  });
  element("chips").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  element("page").textContent = `Page ${start / PAGE + 1} of ${Math.ceil(queue.length / PAGE) || 1}`;
}

function showCounts() {
  const { verdicts } = state;
  for (const button of document.querySelectorAll("header [data-verdict]")) {
    button.querySelector("small").textContent = count(verdicts.filter((own) => own === button.dataset.verdict).length);
  }
  const [total, done] = [verdicts.length, verdicts.filter(Boolean).length];
  Object.assign(element("progress"), { max: total || 1, value: done });
  const text = done < total ? `${count(done)} of ${count(total)} reviewed` : `All ${count(total)} reviewed`;
  element("reviewed").textContent = total ? text : "Nothing was detected. Sweep the ground for missed craters.";
}
