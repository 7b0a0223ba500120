// What a click or a drag in the viewer does with each tool.

import { element } from "./dom.js";
import { addMarks, changeMark, refuse, removeMark } from "./edits.js";
import { circleFrom, distance, fromBounds, pointOf, ringOf } from "./geometry.js";
import { grabAt } from "./handles.js";
import { listKindsAndCovers } from "./job.js";
import { asShown, findingAt, isOn, markAt, reach_m, shownMarks } from "./marks.js";
import { set, state, watch } from "./store.js";
import { viewer } from "./viewer.js";

const HINTS = {
  select: "Click a mark, then drag it or its handles. Right-click removes a mark.",
  point: "Click to add or select. Shift-drag from centre to rim gives a size. Right-click removes.",
  circle: "Drag from centre to rim. On a mark, this corrects it. Shift-drag pans.",
  square: "Drag around ground on which you have marked every crater. Shift-drag pans.",
  cover: "Click each corner, and double-click the last. Right-click takes a corner back.",
};

// One photo that takes woods for open ground is enough to make the map too hopeful.
const LASTING = ["woods", "built_up"];

export const chooseTool = (tool) => set({ tool, corners: [] });

export function startTools() {
  viewer.onClick = (point) => canEdit() && click(point);
  viewer.onRightClick = (point) => canEdit() && rightClick(point);
  viewer.onDrag = drag;
  listKindsAndCovers(element("new-kind"), element("new-cover"));
  element("new-cover").value = state.newCover;
  element("new-kind").onchange = ({ target }) => set({ newKind: target.value });
  element("new-cover").onchange = ({ target }) =>
    set({ newCover: target.value, isCoverOnEveryPhoto: LASTING.includes(target.value) });
  element("every-photo").onchange = ({ target }) => set({ isCoverOnEveryPhoto: target.checked });
  watch(["isCoverOnEveryPhoto"], () => Object.assign(element("every-photo"), { checked: state.isCoverOnEveryPhoto }));
  watch(["tool"], () => {
    document.body.dataset.tool = state.tool;
    element("hint").textContent = HINTS[state.tool];
    for (const button of document.querySelectorAll("button[data-tool]"))
      button.ariaPressed = button.dataset.tool === state.tool;
  });
}

export function finishCover() {
  if (state.corners.length < 3) return refuse("A polygon needs three corners");
  if (!canEdit()) return;
  const { corners: ring, newCover: cover, isCoverOnEveryPhoto: on_every_photo } = state;
  set({ corners: [] });
  addMarks({ kind: "cover", ring, cover, on_every_photo });
}

function canEdit() {
  const needsFindings = ["point", "circle"].includes(state.tool);
  if (state.isHidden || (needsFindings && !state.layers.findings)) return refuse("Not changed: the marks are hidden");
  if (state.blink) return refuse("Not changed: stop blinking first");
  if (state.picture?.photo !== state.photo) return refuse("Not changed: the photo is not shown");
  return true;
}

function click(point) {
  if (state.tool === "cover") return addCorner(point);
  const isPlacing = ["point", "circle"].includes(state.tool);
  const mark = isPlacing ? findingAt(point) : (markAt(point) ?? shownMarks().findLast((own) => isOn(own, point)));
  if (mark || !isPlacing) set({ selected: mark?.id ?? null, hasHandles: true });
  else addMarks({ kind: state.newKind, ...point });
}

function addCorner(point) {
  const ends = [state.corners[0], state.corners.at(-1)];
  if (ends.some((corner) => corner && distance(pointOf(corner), point) <= reach_m())) finishCover();
  else set({ corners: [...state.corners, [point.x, point.y]] });
}

function rightClick(point) {
  const mark = markAt(point);
  if (state.corners.length) set({ corners: state.corners.slice(0, -1) });
  else if (mark) removeMark(mark.id);
}

function drag(start, hasShift) {
  const { tool } = state;
  const grab = !hasShift && grabAt(start);
  if (grab) return dragging(grab.fieldsAt, grab.mark, (fields) => changeMark(state.selected, fields));
  if (tool === "point" ? hasShift : tool === "circle" && !hasShift) {
    return dragging((rim) => ({ kind: state.newKind, ...circleFrom(start, rim) }), {}, addMarks);
  }
  if (tool !== "square" || hasShift) return null;
  const kind = state.job.mode === "label" ? "area" : "swept";
  return dragging(({ x, y }) => ({ kind, ring: ringOf(fromBounds([start.x, start.y, x, y])) }), {}, addMarks);
}

function dragging(fieldsAt, mark, store) {
  const { photo } = state;
  return {
    move: (point) => set({ draft: { ...mark, ...asShown(fieldsAt(point)) } }),
    drop: (point) => {
      set({ draft: null });
      const fields = fieldsAt(point);
      // A circle that was dragged back to its centre is given up.
      const isGivenUp = fields.diameter_m < reach_m();
      if (photo === state.photo && !isGivenUp && canEdit()) store(fields);
    },
  };
}
