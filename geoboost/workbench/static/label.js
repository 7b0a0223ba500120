// The labelling page. A mark is a crater or a fully labelled square, and is stored as soon as it is drawn.

import { address, bindKeys, request, save } from "./api.js";
import { Viewer, circleFrom, colour, shape } from "./viewer.js";

const STYLES = { craters: { color: colour("selected") }, area: { color: colour("crater"), dashArray: "8 6" } };
const HINTS = {
  point: "Click each crater. Drag to pan, scroll to zoom, Shift-drag from centre to rim to give a size.",
  circle: "Drag from a crater's centre to its rim. Shift-drag to pan.",
  square: "Drag a square around ground on which you mark every crater. Shift-drag to pan.",
};
const NEAR_PX = 8;

const viewer = new Viewer(document.querySelector("#viewer"));
const { file, photos } = await request("GET", "photos");
const shapes = new Map(); // of the marks on the photo in view
let undoSteps = [];
let tool = "point";
let shownPhoto = null;
let bounds = null;

const squareFrom = (a, b) => ({
  x: Math.min(a.x, b.x),
  y: Math.min(a.y, b.y),
  width_m: Math.abs(a.x - b.x),
  height_m: Math.abs(a.y - b.y),
});
const marksIn = (layer) => [...shapes.keys()].filter((mark) => mark.layer === layer);
// How far a point lies outside a square: negative inside.
const outside = (square, { x, y }) =>
  Math.max(square.x - x, x - square.x - square.width_m, square.y - y, y - square.y - square.height_m);

function draw(mark) {
  shapes.set(mark, shape(mark, STYLES[mark.layer]).addTo(viewer.marks));
}

function add(mark) {
  draw(mark);
  mark.photo = viewer.photo;
  save(async () => Object.assign(mark, await request("POST", mark.layer, mark)));
  showCounts();
}

function remove(mark) {
  viewer.marks.removeLayer(shapes.get(mark));
  shapes.delete(mark);
  save(() => request("DELETE", `${mark.layer}/${mark.id}`));
  showCounts();
}

function addNew(layer, drawn) {
  const mark = { layer, ...drawn };
  const [west, south, east, north] = bounds;
  const photo = squareFrom({ x: west, y: south }, { x: east, y: north });
  if (layer === "craters" ? outside(photo, mark) > 0 : !(mark.width_m && mark.height_m)) return;
  add(mark);
  undoSteps.push(() => remove(mark));
}

function erase(at) {
  const onEdge = (square) => Math.abs(outside(square, at)) <= NEAR_PX * viewer.metresPerPixel;
  const mark = viewer.craterAt(marksIn("craters"), at) ?? marksIn("area").find(onEdge);
  if (!mark) return;
  remove(mark);
  undoSteps.push(() => add(mark));
}

function showCounts() {
  const [craters, squares] = [marksIn("craters"), marksIn("area")];
  const stray = craters.filter((crater) => squares.every((square) => outside(square, crater) > 0)).length;
  shownPhoto.craters = craters.length;
  for (const photo of photos) {
    photo.button.lastChild.textContent = photo.craters || "";
    photo.button.ariaPressed = photo === shownPhoto;
  }
  document.querySelector("#counts").textContent = `Craters: ${craters.length} · Squares: ${squares.length}`;
  document.querySelector("#advice").textContent = stray
    ? `Craters outside every square: ${stray}. Draw a square around the ground that you have finished.`
    : "";
}

async function showPhoto(photo) {
  let stored;
  await save(async () => (stored = await request("GET", address("marks", { photo: photo.name }))));
  [shownPhoto, bounds, undoSteps] = [photo, stored.bounds, []];
  shapes.clear();
  viewer.showWhole(photo.name, bounds);
  stored.marks.forEach(draw);
  photo.button.scrollIntoView({ block: "nearest" });
  showCounts();
}

function turnPhoto(step) {
  showPhoto(photos.at((photos.indexOf(shownPhoto) + step) % photos.length));
}

function chooseTool(name) {
  tool = name;
  document.querySelector("#hint").textContent = HINTS[name];
  for (const button of document.querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === name;
}

function pan(right, down) {
  viewer.map.panBy(viewer.map.getSize().scaleBy(L.point(right, down)).divideBy(2));
}

viewer.onClick = (at) => tool !== "square" && !viewer.craterAt(marksIn("craters"), at) && addNew("craters", at);
viewer.onRightClick = erase;
viewer.drawing = (press) => {
  if (press.shiftKey !== (tool === "point")) return null;
  const [layer, markFrom] = tool === "square" ? ["area", squareFrom] : ["craters", circleFrom];
  return { markFrom, style: STYLES[layer], done: (mark) => addNew(layer, mark) };
};

for (const photo of photos) {
  photo.button = document.querySelector("#photo").content.firstElementChild.cloneNode(true);
  photo.button.firstChild.textContent = photo.button.title = photo.name;
  photo.button.addEventListener("click", () => showPhoto(photo));
  document.querySelector("#photos").append(photo.button);
}
document.querySelector("#title").textContent = file;
chooseTool("point");
await showPhoto(photos[0]);
bindKeys({
  p: () => chooseTool("point"),
  c: () => chooseTool("circle"),
  s: () => chooseTool("square"),
  z: () => undoSteps.pop()?.(),
  h: () => viewer.toggleMarks(),
  "+": () => viewer.map.zoomIn(),
  "-": () => viewer.map.zoomOut(),
  pageup: () => turnPhoto(-1),
  pagedown: () => turnPhoto(+1),
  arrowleft: () => pan(-1, 0),
  arrowright: () => pan(+1, 0),
  arrowup: () => pan(0, -1),
  arrowdown: () => pan(0, +1),
});
