// The large view: it shows the state's photo at the state's place, and fetches what lies there.

import { request, settled } from "./api.js";
import { element } from "./dom.js";
import { holds, shownBy, viewOf } from "./geometry.js";
import { photoNamed } from "./job.js";
import { GroundMap, zoomed } from "./map.js";
import { frameFor, PictureLayer } from "./pictures.js";
import { set, state, watch } from "./store.js";

export const viewer = new GroundMap(element("viewer"));

export const inView = () => shownBy(state.view, state.size);
export const fitting = (rectangle, margin) => viewOf(rectangle, state.size, margin);
export const zoom = (factor) => set({ view: zoomed(state.view, factor) });

export function pan(east, north) {
  const { x, y, width_m, height_m } = inView();
  set({ view: { ...state.view, x: x + (east * width_m) / 2, y: y + (north * height_m) / 2 } });
}

// Whether the analyst has this point or rectangle before their eyes. Nothing else may be judged.
export function isSeen(place) {
  const { picture, photo, blink } = state;
  return [photo, blink?.other].includes(picture?.photo ?? "") && holds(picture, place) && holds(inView(), place);
}

export function startViewer() {
  const pictures = new PictureLayer(viewer);
  pictures.onShown = (picture, problem) => set({ picture, problem });
  viewer.onView = (view) => set({ view });
  L.control.scale({ imperial: false, maxWidth: 160 }).addTo(viewer.leaflet);
  new ResizeObserver(() => set({ size: viewer.size })).observe(element("viewer"));
  watch(["view", "size"], () => viewer.show(state.view));
  watch(["view", "size", "photo", "blink", "tone"], () => {
    pictures.show({ photo: shownPhoto(), ...state.tone }, state.view);
  });
  watch(["picture", "problem", "photo"], showCaption);
  watch(["view", "size"], settled(fetchGround));
  watch(["photo", "revision", "layers"], fetchGround);
}

const shownPhoto = () => (state.blink?.isOtherShown ? state.blink.other : state.photo);

function showCaption() {
  const photo = photoNamed(state.picture?.photo ?? state.photo);
  element("caption").textContent = [photo.date, photo.name, photo.note].filter(Boolean).join(" · ");
  element("problem").textContent = state.problem;
  element("viewer").ariaBusy = !state.problem && state.picture?.photo !== shownPhoto();
}

async function fetchGround() {
  const { photo, view, size, revision, layers } = state;
  const ground = await request("GET", "view", { photo, ...frameFor(view, size), buffers: Number(layers.buffers) });
  const isOutdated = Object.entries({ photo, view, revision, layers }).some(([name, own]) => own !== state[name]);
  if (!isOutdated) set({ ground: { ...ground, photo } }); // otherwise a newer request is on its way
}
