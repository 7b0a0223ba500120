// A photo to pan, zoom and draw on. Points are {x, y} in ground metres; Leaflet calls them lng and lat.

import { address, request } from "./api.js";

const OVERVIEW_PX = 1536;
const MARGIN = 1.2; // a picture is this much wider than the view, so that a short pan needs no new one
const KEPT_PICTURES = 16;
const DRAG_PX = 5;
const POINT_PX = 7;

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const latLng = ({ x, y }) => L.latLng(y, x);
const point = ({ lat, lng }) => ({ x: lng, y: lat });
const boundsOf = ({ x, y, width_m }) =>
  L.latLngBounds([y - width_m / 2, x - width_m / 2], [y + width_m / 2, x + width_m / 2]);

export function groundAddress({ photo, x, y, width_m, size_px }) {
  return address("ground.jpg", { photo, x, y, width_m, size_px });
}

// A crater, or a square from its south-west corner.
export function shape(mark, style) {
  const options = { interactive: false, fill: false, weight: 2, ...style };
  if (mark.height_m) {
    return L.rectangle([latLng(mark), [mark.y + mark.height_m, mark.x + mark.width_m]], options);
  }
  if (mark.diameter_m) return L.circle(latLng(mark), { ...options, radius: mark.diameter_m / 2 });
  return L.circleMarker(latLng(mark), { ...options, radius: POINT_PX });
}

export const circleFrom = (centre, rim) => ({ ...centre, diameter_m: 2 * distance(centre, rim) });

export class Viewer {
  onClick = () => {}; // gets the point
  onRightClick = () => {};
  onNewGround = () => {}; // gets the square of a picture that is about to be shown
  drawing = () => null; // gets a mouse press; may give {markFrom(start, end), style, done(mark)} instead of panning

  #pictures = new Map();
  #overview = null;
  #detail = null;
  #wanted = null;

  constructor(element, options) {
    this.map = L.map(element, {
      crs: L.CRS.Simple,
      maxZoom: 6,
      zoomSnap: 0,
      wheelPxPerZoomLevel: 90,
      preferCanvas: true,
      attributionControl: false,
      doubleClickZoom: false,
      boxZoom: false,
      dragging: false,
      keyboard: false,
      zoomAnimation: false,
      ...options,
    });
    this.map.createPane("photo").style.zIndex = 300;
    L.control.scale({ imperial: false, maxWidth: 160 }).addTo(this.map);
    this.marks = L.layerGroup().addTo(this.map);
    this.map.on("moveend", () => this.#followView());
    this.map.on("contextmenu", (event) => this.onRightClick(point(event.latlng)));
    element.addEventListener("mousedown", (event) => this.#press(event));
  }

  get metresPerPixel() {
    return 2 ** -this.map.getZoom();
  }

  // Shows a whole photo, and keeps that coarse picture underneath the closer views.
  showWhole(photo, [west, south, east, north]) {
    const whole = { x: (west + east) / 2, y: (south + north) / 2, width_m: Math.max(east - west, north - south) };
    this.#reset(photo);
    this.#overview = { ...whole, photo, size_px: OVERVIEW_PX };
    this.#overview.layer = this.#lay(this.#overview, 0);
    const { x, y } = this.map.getSize();
    const zoom = Math.log2(0.96 * Math.min(x / (east - west), y / (north - south)));
    this.map.options.minZoom = zoom - 1;
    this.map.setView(latLng(whole), zoom, { animate: false });
  }

  // Shows the ground around a point of a photo, `span_m` across or else at the present scale.
  showAround(view, span_m) {
    const { x, y } = this.map.getSize();
    const zoom = span_m ? Math.log2(Math.min(x, y) / span_m) : this.map.getZoom();
    this.#reset(view.photo);
    this.#showDetail(this.#squareAround(view, zoom));
    this.map.setView(latLng(view), zoom, { animate: false });
  }

  prefetch(view) {
    this.#picture(this.#squareAround(view, this.map.getZoom()));
  }

  // The nearest of `craters` that the point lies in or on.
  craterAt(craters, at) {
    const hit = (crater) => distance(crater, at) <= Math.max(crater.diameter_m / 2, POINT_PX * this.metresPerPixel);
    return craters.filter(hit).sort((a, b) => distance(a, at) - distance(b, at))[0];
  }

  toggleMarks() {
    this.map.getPane("overlayPane").classList.toggle("hidden");
  }

  #reset(photo) {
    this.photo = photo;
    this.#overview?.layer.remove();
    this.#detail?.remove();
    this.#overview = this.#detail = this.#wanted = null;
    this.marks.clearLayers();
  }

  #squareAround({ photo, x, y }, zoom) {
    const size = this.map.getSize();
    const across_px = MARGIN * Math.max(size.x, size.y);
    return { photo, x, y, zoom, width_m: across_px * 2 ** -zoom, size_px: Math.round(across_px * devicePixelRatio) };
  }

  #followView() {
    const zoom = this.map.getZoom();
    const overviewWillDo = this.#overview && this.#overview.width_m / OVERVIEW_PX <= this.metresPerPixel;
    const detailWillDo = this.#wanted?.zoom >= zoom && boundsOf(this.#wanted).contains(this.map.getBounds());
    if (overviewWillDo || detailWillDo) return;
    const square = (this.#wanted = this.#squareAround({ photo: this.photo, ...point(this.map.getCenter()) }, zoom));
    // A turn of the wheel passes through many views, and only the last is worth reading.
    setTimeout(() => this.#wanted === square && this.#showDetail(square), 100);
  }

  #showDetail(square) {
    this.#wanted = square;
    this.onNewGround(square);
    const image = this.#picture(square);
    const swap = () => {
      if (this.#wanted !== square) return;
      this.#detail?.remove();
      this.#detail = this.#lay(square, 1);
    };
    if (image.complete) swap();
    else for (const outcome of ["load", "error"]) image.addEventListener(outcome, swap);
  }

  #lay(square, zIndex) {
    const image = this.#picture(square);
    const explain = (text) => (this.map.getContainer().dataset.problem = text);
    explain("");
    image.decode().catch(() => request("GET", image.src).catch((error) => explain(error.message)));
    return L.imageOverlay(image, boundsOf(square), { pane: "photo", zIndex }).addTo(this.map);
  }

  #picture(square) {
    const src = groundAddress(square);
    if (!this.#pictures.has(src)) this.#pictures.set(src, Object.assign(new Image(), { fetchPriority: "high", src }));
    if (this.#pictures.size > KEPT_PICTURES) this.#pictures.delete(this.#pictures.keys().next().value);
    return this.#pictures.get(src);
  }

  // Leaflet's own dragging would not tell a click from a short pan, nor pan with Shift.
  #press(press) {
    if (press.button !== 0 || press.target.closest(".leaflet-control")) return;
    press.preventDefault();
    const ground = (event) => point(this.map.mouseEventToLatLng(event));
    const start = ground(press);
    const drawing = this.drawing(press);
    let last = press;
    let preview = null;
    const move = (event) => {
      const step = L.point(last.clientX - event.clientX, last.clientY - event.clientY);
      if (last === press && Math.hypot(step.x, step.y) < DRAG_PX) return;
      last = event;
      preview?.remove();
      if (drawing) preview = shape(drawing.markFrom(start, ground(event)), drawing.style).addTo(this.map);
      else this.map.panBy(step, { animate: false });
    };
    const release = (event) => {
      removeEventListener("mousemove", move, { capture: true });
      preview?.remove();
      if (last !== press) drawing?.done(drawing.markFrom(start, ground(event)));
      else if (press.detail < 2) this.onClick(start); // a double click marks one crater
    };
    addEventListener("mousemove", move, { capture: true });
    addEventListener("mouseup", release, { once: true, capture: true });
  }
}
