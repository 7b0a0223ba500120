// Pictures of the ground. A picture is a rectangle with `size_px`, its tone, and the name of a `photo` or a `scan`.

import { address, request, settled } from "./api.js";
import { holds, ringOf, shownBy } from "./geometry.js";
import { state } from "./store.js";

const MARGIN = 1.15; // so that a short pan needs no new picture
const KEPT_IMAGES = 24;
const KEPT_LAYERS = 3; // earlier pictures fill the edges while a new one loads
const images = new Map();

// A photo may lie elsewhere after an update, so the browser must not use its older pictures.
export const pictureAddress = (picture) => address("ground.jpg", { ...picture, opening: state.job.opening });

export function frameFor(view, size) {
  const { x, y, width_m, height_m } = shownBy(view, size);
  const size_px = Math.round(MARGIN * Math.max(size.width, size.height) * devicePixelRatio);
  return { x, y, width_m: MARGIN * width_m, height_m: MARGIN * height_m, size_px };
}

export function imageOf(picture, fetchPriority = "auto") {
  const src = pictureAddress(picture);
  const image =
    images.get(src) ?? Object.assign(new Image(), { fetchPriority, src, onerror: () => images.delete(src) });
  images.delete(src);
  images.set(src, image);
  if (images.size > KEPT_IMAGES) images.delete(images.keys().next().value);
  return image;
}

// Keeps a map's view filled with a picture from one source: {photo} or {scan}, and a tone.
export class PictureLayer {
  onShown = () => {}; // gets the picture, or null and the reason

  #map;
  #source;
  #view;
  #frame;
  #wanted;
  #layers = [];
  #loadSoon = settled(() => this.#load());

  constructor(map) {
    this.#map = map;
  }

  show(source, view) {
    const shown = this.#map.rectangle;
    const isSameSource = JSON.stringify(source) === JSON.stringify(this.#source);
    const isSameScale = view.metresPerPixel === this.#view?.metresPerPixel;
    const isCovered = isSameScale && holds(this.#frame, shown);
    if (isSameSource && isCovered) return;
    const isUnderWay = isSameSource && holds(shown, this.#view);
    if (!isCovered) this.#frame = frameFor(view, this.#map.size);
    [this.#source, this.#view] = [source, view];
    this.#wanted = { ...source, ...this.#frame };
    if (isUnderWay && !images.has(pictureAddress(this.#wanted))) this.#loadSoon();
    else this.#load();
  }

  async #load() {
    const picture = this.#wanted;
    const image = imageOf(picture, "high");
    let problem = "";
    if (!image.naturalWidth || !image.complete) {
      problem = await image.decode().then(
        () => "",
        () => reasonFor(image),
      );
    }
    if (picture !== this.#wanted) return;
    const isUseful = (layer) =>
      !problem && layer.getElement() !== image && isSameGround(layer.options.picture, picture);
    const kept = this.#layers.filter(isUseful).slice(1 - KEPT_LAYERS);
    for (const layer of this.#layers) if (!kept.includes(layer)) layer.remove();
    this.#layers = kept;
    if (!problem) {
      const bounds = L.GeoJSON.coordsToLatLngs(ringOf(picture));
      kept.push(L.imageOverlay(image, bounds, { pane: "photo", picture }).addTo(this.#map.leaflet));
    }
    this.onShown(problem ? null : picture, problem);
  }
}

const isSameGround = (a, b) => ["photo", "scan", "turns"].every((name) => a[name] === b[name]);

function reasonFor(image) {
  return request("GET", image.src).then(
    () => "The picture could not be shown.",
    (error) => error.message,
  );
}
