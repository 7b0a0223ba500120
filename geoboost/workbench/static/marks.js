// The marks as the page shows them: those that are stored, with the changes that are still on their way.

import { distance, distanceToEdge, isInside } from "./geometry.js";
import { POINT_PX } from "./map.js";
import { state } from "./store.js";

const RING = 1.5; // in review a ring stands off from the rim, which is what the analyst has to see

export const MARK_STATE = ["ground", "pending", "photo", "selected", "craters"];

function allMarks() {
  const { ground, photo, pending } = state;
  const marks = new Map();
  const crater = state.craters.get(state.selected);
  const view = crater?.views.find((own) => own.photo === photo);
  if (view) marks.set(crater.id, { ...crater, x: view.x, y: view.y });
  if (ground.photo === photo) for (const mark of ground.marks) marks.set(mark.id, mark);
  for (const change of pending) {
    const isNew = change.method === "POST" && change.photo === photo;
    if (change.method === "DELETE") marks.delete(change.id);
    else if (change.id && isNew) marks.set(change.id, { id: change.id, ...asShown(change.body.at(-1)) });
    else if (marks.has(change.id)) marks.set(change.id, { ...marks.get(change.id), ...asShown(change.body) });
  }
  return marks;
}

export const asShown = ({ ring, ...fields }) => (ring ? { ...fields, rings: [ring] } : fields);
export const layerOf = (mark) => (mark.rings ? (mark.kind === "cover" ? "cover" : "squares") : "findings");
const isShown = (mark) => !state.isHidden && state.layers[layerOf(mark)];
export const shownMarks = () => [...allMarks().values()].filter(isShown);
export const selectedMark = () => allMarks().get(state.selected);
export const ringDiameter = (mark) => (mark.diameter_m ?? 0) * (state.job.mode === "review" ? RING : 1);
export const reach_m = () => POINT_PX * state.view.metresPerPixel;

export function isOn(mark, point) {
  if (mark.rings) return isInside(mark.rings, point);
  return distance(mark, point) <= Math.max(ringDiameter(mark) / 2, reach_m());
}

export function findingAt(point) {
  const findings = shownMarks().filter((mark) => !mark.rings && isOn(mark, point));
  return findings.sort((a, b) => distance(a, point) - distance(b, point))[0];
}

// A finding comes before the edge of a polygon.
export function markAt(point) {
  const isOnEdge = (mark) => mark.rings && distanceToEdge(mark.rings, point) <= reach_m();
  return findingAt(point) ?? shownMarks().findLast(isOnEdge);
}
