// Moving and resizing the selected mark. Only a mark that was clicked has handles, so that a pan moves no crater.

import { circleFrom, distance, pointOf } from "./geometry.js";
import { isOn, reach_m, shownMarks } from "./marks.js";
import { state } from "./store.js";

function markWithHandles() {
  const mark = state.hasHandles && shownMarks().find(({ id }) => id === state.selected);
  const canBeDragged = mark?.rings
    ? state.tool === "select" && mark.rings.length === 1
    : ["select", "point"].includes(state.tool);
  return mark && canBeDragged ? mark : null;
}

// The corners of a polygon, or one point on a circle's rim.
export function handles(mark = markWithHandles()) {
  if (mark?.rings) return mark.rings[0].map(pointOf);
  return mark ? [{ x: mark.x + Math.max((mark.diameter_m ?? 0) / 2, 2 * reach_m()), y: mark.y }] : [];
}

// What a drag from this point takes hold of, and the mark's new fields wherever the drag ends.
export function grabAt(start) {
  const mark = markWithHandles();
  const handle = handles(mark).findIndex((own) => distance(own, start) <= reach_m());
  if (!mark || (handle < 0 && !isOn(mark, start))) return null;
  return { mark, fieldsAt: (end) => (handle < 0 ? moved(mark, start, end) : resized(mark, handle, end)) };
}

function moved(mark, start, end) {
  const [east, north] = [end.x - start.x, end.y - start.y];
  if (mark.rings) return { ring: mark.rings[0].map(([x, y]) => [x + east, y + north]) };
  return { x: mark.x + east, y: mark.y + north };
}

function resized(mark, handle, end) {
  if (mark.rings) return { ring: mark.rings[0].with(handle, [end.x, end.y]) };
  return { diameter_m: circleFrom(mark, end).diameter_m };
}
