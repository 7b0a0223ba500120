// The list of photos, and switching, blinking and toning them.

import { settled } from "./api.js";
import { count, element, onButton, onEnter, showButtons } from "./dom.js";
import { refuse } from "./edits.js";
import { aroundRing, meet, ringOf } from "./geometry.js";
import { photoNamed } from "./job.js";
import { imageOf } from "./pictures.js";
import { set, state, watch } from "./store.js";
import { fitting, inView } from "./viewer.js";

const BLINK_MS = 600;
const MOST_LISTED = 200;

// In the order of their dates, as all photos are.
export function photosInView() {
  const corners = ringOf(inView());
  return state.job.photos.filter(({ outline }) => meet(outline, corners));
}

// The view stays if the photo has any part in it.
export function showPhoto(name) {
  const photo = photoNamed(name);
  set({ ...toPhoto(name), view: photosInView().includes(photo) ? state.view : fitting(aroundRing(photo.outline)) });
}

export function toPhoto(photo) {
  return photo === state.photo ? {} : { photo, earlierPhoto: state.photo, blink: null };
}

export function turnPhoto(step, photos = photosInView()) {
  if (photos.length) showPhoto(besideThis(step, photos));
}

export function toggleBlink() {
  const names = photosInView()
    .map(({ name }) => name)
    .filter((name) => name !== state.photo);
  if (state.blink) return set({ blink: null });
  if (!names.length) return refuse("No other photo shows this ground");
  const other = names.includes(state.earlierPhoto) ? state.earlierPhoto : besideThis(-1, photosInView());
  set({ blink: { other, isOtherShown: true } });
}

export function startPhotos() {
  for (const list of [element("photos"), element("other-photos")]) onButton(list, showPhoto);
  element("filter").oninput = ({ target }) => set({ filter: target.value });
  onEnter(element("filter"), () => element("photo-lists").querySelector("button")?.click());
  watch(["photo", "filter", "blink"], showLists);
  watch(["view", "size"], settled(showLists));
  watch(["picture"], settled(prefetchNeighbours));
  watch(
    ["blink"],
    settled(() => state.blink && set({ blink: { ...state.blink, isOtherShown: !state.blink.isOtherShown } }), BLINK_MS),
  );
  const [brightness, contrast] = [element("brightness"), element("contrast")];
  const takeTone = () => set({ tone: { brightness: brightness.valueAsNumber, contrast: 2 ** contrast.valueAsNumber } });
  element("tone").oninput = settled(takeTone, 40);
  element("tone").onreset = settled(takeTone, 0);
}

function besideThis(step, photos) {
  const row = photos.findIndex(({ name }) => name === state.photo);
  return photos.at((row + step) % photos.length).name;
}

function showLists() {
  const terms = state.filter.normalize().toLowerCase().split(/\s+/);
  const matches = ({ name, date }) =>
    terms.every((term) => `${name} ${date ?? ""}`.normalize().toLowerCase().includes(term));
  const here = new Set(photosInView());
  const photos = state.job.photos.filter(matches);
  const others = photos.filter((photo) => !here.has(photo));
  showList(
    element("photos"),
    photos.filter((photo) => here.has(photo)),
  );
  showList(element("other-photos"), others);
  element("elsewhere").textContent = others.length ? `Elsewhere: ${count(others.length)}` : "";
  element("unlisted").textContent =
    photos.length > MOST_LISTED
      ? "Type part of a name or a date to find more."
      : photos.length
        ? ""
        : "No photo has this name or date.";
  element("blink").ariaPressed = Boolean(state.blink);
}

function showList(list, photos) {
  const names = photos.slice(0, MOST_LISTED).map(({ name }) => name);
  showButtons(list, "photo", names, (button, name, row) => {
    const isPressed = name === state.photo;
    button.firstChild.textContent = name;
    button.lastChild.textContent = [photos[row].date, photos[row].note].filter(Boolean).join(" · ");
    button.classList.toggle("blinking", name === state.blink?.other);
    if (isPressed && button.ariaPressed === "false") button.scrollIntoView({ block: "nearest" });
    button.ariaPressed = isPressed;
  });
}

function prefetchNeighbours() {
  const photos = photosInView();
  if (!state.picture || state.blink || photos.length < 2) return;
  for (const step of [1, -1]) imageOf({ ...state.picture, photo: besideThis(step, photos) }, "low");
}
