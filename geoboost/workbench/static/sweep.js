// Going over a site and its buffer, square by square, on each photo.

import { request } from "./api.js";
import { element, onButton, setOptions, showButtons } from "./dom.js";
import { addMarks, refuse } from "./edits.js";
import { fromBounds, ringOf } from "./geometry.js";
import { toPhoto } from "./photos.js";
import { set, state, watch } from "./store.js";
import { fitting, isSeen } from "./viewer.js";

const MARGIN = 1.25; // shows the whole of a crater on the square's edge
const WIDEST_VIEW = 1.5; // times that; further out, small craters cannot be seen

const squareOf = (number) => fromBounds(state.sweep.squares[number]);
const progressOn = (photo) => state.sweep.photos.find(({ name }) => name === photo);

export function startSweep() {
  element("sweeping").hidden = !state.job.sites.length;
  element("no-site").hidden = state.job.sites.length > 0;
  if (!state.job.sites.length) return;
  setOptions(
    element("site"),
    state.job.sites.map(({ name }, row) => [row, name]),
  );
  element("site").value = state.site;
  element("site").onchange = ({ target }) => {
    set({ site: Number(target.value), sweep: null, square: null });
    showSite();
    fetchSweep();
  };
  onButton(element("swept-photos"), (photo) => showNext(photo));
  watch(["revision", "panel"], fetchSweep);
  watch(["sweep", "photo", "square"], showProgress);
}

export function showSite() {
  const site = state.job.sites[state.site];
  if (!site) return;
  const { width_m, height_m, ...centre } = fromBounds(site.bounds);
  const around_m = 2 * state.job.buffer_m;
  set({ view: fitting({ ...centre, width_m: width_m + around_m, height_m: height_m + around_m }, 1.3), square: null });
}

// Stores the square as swept if it is before the analyst's eyes, and goes on. Otherwise it first shows the square.
export function sweepSquare(isUnseeable = false) {
  if (!state.sweep) return;
  const { square, photo } = state;
  if (!progressOn(photo)?.left.includes(square)) return showNext(photo);
  const wanted = fitting(squareOf(square), MARGIN);
  if (!isSeen(squareOf(square)) || state.view.metresPerPixel > WIDEST_VIEW * wanted.metresPerPixel)
    return set({ view: wanted });
  if (state.blink) return refuse("Not swept: stop blinking first");
  if (state.isHidden) return refuse("Not swept: the marks are hidden");
  const ring = ringOf(squareOf(square));
  addMarks(...(isUnseeable ? [{ kind: "cover", cover: "hidden", ring }] : []), { kind: "swept", ring });
  const without = (own) =>
    own.name === photo ? { ...own, left: own.left.filter((number) => number !== square) } : own;
  set({ sweep: { ...state.sweep, photos: state.sweep.photos.map(without) } });
  showNext(photo);
}

export function stepSquare(by) {
  const squares = state.sweep && progressOn(state.photo)?.squares;
  if (squares) showSquare(state.photo, squares.at((squares.indexOf(state.square) + by) % squares.length));
}

// The next square that is left on this photo, or else on a later one.
function showNext(photo) {
  const { photos } = state.sweep;
  const row = Math.max(
    0,
    photos.findIndex(({ name }) => name === photo),
  );
  const next = [...photos.slice(row), ...photos.slice(0, row)].find(({ left }) => left.length);
  if (!next) {
    set({ selected: null });
    return showSite();
  }
  const onward = next.name === state.photo && next.left.find((number) => number >= state.square);
  showSquare(next.name, onward || next.left[0]);
}

function showSquare(photo, square) {
  set({ ...toPhoto(photo), square, selected: null, view: fitting(squareOf(square), MARGIN) });
}

async function fetchSweep() {
  const { site, revision, panel, pending } = state;
  if (panel !== "sweep" || (state.sweep && pending.length)) return;
  const sweep = await request("GET", `sweep/${site}`);
  const isCurrent = revision === state.revision && !state.pending.length;
  if (site === state.site && (isCurrent || !state.sweep)) set({ sweep });
}

function showProgress() {
  const photos = state.sweep?.photos ?? [];
  showButtons(
    element("swept-photos"),
    "swept-photo",
    photos.map(({ name }) => name),
    (button, name, row) => {
      const { squares, left } = photos[row];
      const done = squares.length - left.length;
      button.querySelector("span").textContent = name;
      button.querySelector("small").textContent = `${done} of ${squares.length}`;
      Object.assign(button.querySelector("progress"), { max: squares.length, value: done });
      button.ariaPressed = name === state.photo;
    },
  );
  const isDone = photos.every(({ left }) => !left.length);
  const isAtSquare = state.sweep && progressOn(state.photo)?.left.includes(state.square);
  element("sweep-next").textContent = isAtSquare ? "Swept, next square" : "Go to the next square";
  element("sweep-buttons").hidden = isDone;
  element("unseeable").disabled = !isAtSquare;
  const outcome = photos.length ? "This site is swept on every photo. Update the map." : "No photo shows this site.";
  element("sweep-outcome").textContent = state.sweep && isDone ? outcome : "";
}
