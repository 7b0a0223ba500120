// A Leaflet map that only shows the view it is given, and tells what the pointer asks for.

import { colour } from "./dom.js";
import { shownBy } from "./geometry.js";

export const POINT_PX = 7;
const DRAG_PX = 5;
const WHEEL_PX_TO_DOUBLE = 240;
const WHEEL_LINE_PX = 40;
const [FINEST, COARSEST] = [1 / 64, 512]; // metres a pixel

export const latLng = ({ x, y }) => L.latLng(y, x);

export function zoomed(view, factor, around = view) {
  const metresPerPixel = Math.min(Math.max(view.metresPerPixel / factor, FINEST), COARSEST);
  const kept = metresPerPixel / view.metresPerPixel;
  return { x: around.x + (view.x - around.x) * kept, y: around.y + (view.y - around.y) * kept, metresPerPixel };
}

// A polygon, a circle, or a ring of fixed size around a point.
export function shape(mark, style) {
  const options = { interactive: false, fill: false, weight: 2, color: colour("selected"), ...style };
  if (mark.rings) return L.polygon(L.GeoJSON.coordsToLatLngs(mark.rings, 1), options);
  if (mark.diameter_m) return L.circle(latLng(mark), { ...options, radius: mark.diameter_m / 2 });
  return L.circleMarker(latLng(mark), { radius: POINT_PX, ...options });
}

export class GroundMap {
  onView = () => {}; // gets the view that a pan or the wheel asks for
  onClick = () => {}; // these get the point
  onRightClick = () => {};
  onHover = () => {};
  onDrag = () => null; // gets the start and whether Shift is down; may give {move(point), drop(point)} in place of a pan

  #view;

  constructor(element) {
    this.leaflet = L.map(element, {
      crs: L.CRS.Simple,
      minZoom: -20,
      zoomSnap: 0,
      preferCanvas: true,
      attributionControl: false,
      zoomControl: false,
      zoomAnimation: false,
      trackResize: false,
      ...Object.fromEntries(
        ["dragging", "scrollWheelZoom", "doubleClickZoom", "boxZoom", "touchZoom", "keyboard"].map((way) => [
          way,
          false,
        ]),
      ),
    });
    this.leaflet.createPane("photo").style.zIndex = 300;
    element.addEventListener("mousedown", (event) => this.#press(event));
    element.addEventListener("mousemove", (event) => this.onHover(this.#pointAt(event)));
    element.addEventListener("wheel", (event) => this.#wheel(event));
    element.addEventListener("contextmenu", (event) => {
      event.preventDefault();
      this.onRightClick(this.#pointAt(event));
    });
  }

  get size() {
    const { clientWidth: width, clientHeight: height } = this.leaflet.getContainer();
    return { width: Math.max(width, 1), height: Math.max(height, 1) };
  }

  get rectangle() {
    return shownBy(this.#view, this.size);
  }

  show(view) {
    this.#view = view;
    this.leaflet.invalidateSize({ pan: false });
    this.leaflet.setView(latLng(view), -Math.log2(view.metresPerPixel), { animate: false });
  }

  // Gives a function that replaces all that it drew before.
  layer() {
    const group = L.layerGroup().addTo(this.leaflet);
    return (shapes) => {
      group.clearLayers();
      for (const own of shapes) group.addLayer(own);
    };
  }

  #pointAt(event) {
    const { lng, lat } = this.leaflet.mouseEventToLatLng(event);
    return { x: lng, y: lat };
  }

  #wheel(event) {
    event.preventDefault();
    const turn_px = event.deltaY * (event.deltaMode ? WHEEL_LINE_PX : 1);
    this.onView(zoomed(this.#view, 2 ** (-turn_px / WHEEL_PX_TO_DOUBLE), this.#pointAt(event)));
  }

  // Leaflet's own dragging would not tell a click from a short pan, nor pan with Shift.
  #press(press) {
    if (press.button !== 0) return;
    press.preventDefault();
    document.activeElement.blur(); // stores a comment that was being typed, before another mark is selected
    const start = this.#pointAt(press);
    const { x, y, metresPerPixel } = this.#view;
    const drag = this.onDrag(start, press.shiftKey);
    let hasMoved = false;
    const move = (event) => {
      const [right, down] = [event.clientX - press.clientX, event.clientY - press.clientY];
      hasMoved ||= Math.hypot(right, down) >= DRAG_PX;
      if (!hasMoved) return;
      if (drag) drag.move(this.#pointAt(event));
      else this.onView({ x: x - right * metresPerPixel, y: y + down * metresPerPixel, metresPerPixel });
    };
    const release = (event) => {
      removeEventListener("mousemove", move, { capture: true });
      if (hasMoved) drag?.drop(this.#pointAt(event));
      else this.onClick(start);
    };
    addEventListener("mousemove", move, { capture: true });
    addEventListener("mouseup", release, { once: true, capture: true });
  }
}
