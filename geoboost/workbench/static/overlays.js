// All that is drawn over the photo.

import { colour, count, element, nextFrame } from "./dom.js";
import { fromBounds, pointOf, ringOf } from "./geometry.js";
import { handles } from "./handles.js";
import { latLng, shape } from "./map.js";
import { MARK_STATE, ringDiameter, shownMarks } from "./marks.js";
import { set, state, watch } from "./store.js";
import { viewer } from "./viewer.js";

const DASHED = "8 6";

export function startOverlays() {
  const shownBy = ["layers", "isHidden"];
  const draw = (names, shapes) => {
    const replace = viewer.layer();
    watch(
      [...shownBy, ...names],
      nextFrame(() => replace(state.isHidden ? [] : shapes())),
    );
  };
  draw(["ground", "photo"], groundShapes);
  draw(["sweep", "square", "panel", "photo"], sweepShapes);
  draw(MARK_STATE, () => shownMarks().flatMap(markShapes));
  draw([...MARK_STATE, "hasHandles", "tool", "view", "draft", "corners"], pointerShapes);
  for (const box of element("layers").querySelectorAll("input")) {
    box.onchange = () => set({ layers: { ...state.layers, [box.name]: box.checked } });
    watch(["layers"], () => Object.assign(box, { checked: state.layers[box.name] }));
  }
  watch(["isHidden", "ground"], () => {
    const { left_out } = state.ground;
    element("hide").ariaPressed = state.isHidden;
    element("left-out").textContent = left_out ? `Zoom in to see ${count(left_out)} more marks.` : "";
  });
}

const outline = (geometry, style) => L.geoJSON(geometry, { interactive: false, fill: false, weight: 2, ...style });
const tinted = (color) => ({ color, weight: 1, fill: true, fillOpacity: 0.22 });

function groundShapes() {
  const { ground, layers, job } = state;
  const cover = layers.cover && ground.photo === state.photo ? ground.cover : [];
  return [
    ...cover.map((own) => outline(own.shape, tinted(job.covers[own.cover]))),
    ...(layers.sites ? ground.sites : []).flatMap((site) => [
      outline(site.shape, { color: colour("site") }),
      outline(site.buffer, { color: colour("site"), weight: 1.25, dashArray: DASHED }),
    ]),
  ];
}

function sweepShapes() {
  if (state.panel !== "sweep" || !state.sweep) return [];
  const left = state.sweep.photos.find(({ name }) => name === state.photo)?.left ?? [];
  const square = (number, style) => shape({ rings: [ringOf(fromBounds(state.sweep.squares[number]))] }, style);
  const shapes = left.map((number) => square(number, { color: colour("open"), weight: 0.75, dashArray: "2 5" }));
  return state.square === null ? shapes : [...shapes, square(state.square, {})];
}

function markShapes(mark) {
  const { job, layers, selected } = state;
  const isSelected = mark.id === selected;
  const highlight = isSelected ? { color: colour("selected"), weight: 3 } : {};
  if (mark.kind === "cover")
    return [
      shape(mark, {
        ...tinted(job.covers[mark.cover] ?? colour("open")),
        fillColor: job.covers[mark.cover],
        weight: 2.5,
        ...highlight,
      }),
    ];
  if (mark.rings)
    return [shape(mark, { color: colour(mark.kind), dashArray: mark.kind === "area" ? DASHED : null, ...highlight })];
  const unjudged = isSelected ? "selected" : job.mode === "label" ? "crater" : "open";
  const color = colour(mark.kind === "crater" ? (mark.verdict ?? unjudged) : "finding");
  const shapes = [shape({ ...mark, diameter_m: ringDiameter(mark) }, { color, weight: isSelected ? 3.5 : 1.5 })];
  if (layers.buffers && mark.verdict !== "not_crater") {
    const radius_m = job.buffer_m * job.kinds[mark.kind].buffers + (mark.position_error_m ?? 0);
    shapes.push(shape({ ...mark, diameter_m: 2 * radius_m }, { ...tinted(colour("buffer")), fillOpacity: 0.08 }));
  }
  return shapes;
}

function pointerShapes() {
  const { draft, corners } = state;
  if (draft) return [shape(draft, { dashArray: "4 4" })];
  const points = corners.length ? corners.map(pointOf) : handles();
  const dots = points.map((point) =>
    shape(point, { radius: 4, color: "#111", weight: 1, fill: true, fillColor: colour("selected"), fillOpacity: 1 }),
  );
  return [
    L.polyline(corners.map(pointOf).map(latLng), { interactive: false, color: colour("selected"), weight: 2 }),
    ...dots,
  ];
}
