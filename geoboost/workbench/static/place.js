// Coordinates, and the page's address, which keeps the analyst's place through a reload.

import { request, settled } from "./api.js";
import { element, onEnter } from "./dom.js";
import { refuse } from "./edits.js";
import { grabAt } from "./handles.js";
import { photosInView, turnPhoto } from "./photos.js";
import { set, state, watch } from "./store.js";
import { viewer } from "./viewer.js";

const CLOSE_METRES_PER_PIXEL = 0.5;

// The parts of the state that the address holds, or null.
export function placeInAddress(job) {
  const fields = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const [x, y, metresPerPixel, site, cursor] = ["x", "y", "scale", "site", "cursor"].map((name) =>
    Number(fields[name]),
  );
  if (!job.photos.some(({ name }) => name === fields.photo) || !Number.isFinite(x + y) || !(metresPerPixel > 0))
    return null;
  const isSameQueue = Number(fields.opening) === job.opening && cursor in job.queue;
  return {
    photo: fields.photo,
    view: { x, y, metresPerPixel },
    site: site in job.sites ? site : 0,
    ...(job.mode === "review" && fields.panel === "sweep" && { panel: "sweep" }),
    ...(isSameQueue && { cursor, selected: fields.selected === "true" ? job.queue[cursor] : null }),
  };
}

export function startPlace() {
  const showPoint = ({ x, y }) => {
    element("coordinates").textContent = `${x.toFixed(1)}  ${y.toFixed(1)}`;
  };
  element("crs").textContent = state.job.crs;
  viewer.onHover = (point) => {
    showPoint(point);
    element("viewer").classList.toggle("grabbing", Boolean(grabAt(point)));
  };
  watch(["view"], () => showPoint(state.view));
  watch(["view", "photo", "panel", "site", "cursor", "selected"], settled(writeAddress));
  addEventListener("beforeunload", writeAddress);
  onEnter(element("go-to"), goTo);
}

function writeAddress() {
  const { photo, view, panel, site, cursor, job } = state;
  const selected = state.selected !== null && state.selected === state.queue[cursor];
  const fields = {
    photo,
    x: view.x,
    y: view.y,
    scale: view.metresPerPixel,
    panel,
    site,
    cursor,
    selected,
    opening: job.opening,
  };
  history.replaceState(null, "", `#${new URLSearchParams(fields)}`);
}

async function goTo(text) {
  try {
    const point = await request("GET", "place", { text });
    set({
      view: { ...point, metresPerPixel: Math.min(state.view.metresPerPixel, CLOSE_METRES_PER_PIXEL) },
      notice: "",
    });
    if (!photosInView().some(({ name }) => name === state.photo)) turnPhoto(+1);
  } catch (error) {
    refuse(error.message);
  }
}
