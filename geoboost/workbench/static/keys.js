// What each key does. A button with `data-press` does what its key does.

import { element } from "./dom.js";
import { redo, undo } from "./edits.js";
import { removeSelected } from "./inspector.js";
import { toggleBlink, turnPhoto } from "./photos.js";
import { chipColumns, judge, PAGE, showNextOpen, step } from "./queue.js";
import { set, state } from "./store.js";
import { stepSquare, sweepSquare } from "./sweep.js";
import { chooseTool, finishCover } from "./tools.js";
import { pan, zoom } from "./viewer.js";

// A key held down must not judge or sweep what nobody saw.
const MAY_REPEAT = /^(arrow|page|[-+=,.]$)/;

const EVERYWHERE = {
  e: () => chooseTool("select"),
  p: () => chooseTool("point"),
  o: () => chooseTool("circle"),
  s: () => chooseTool("square"),
  v: () => chooseTool("cover"),
  u: () => judge("unsure"),
  r: () => judge(null),
  delete: removeSelected,
  backspace: removeSelected,
  z: undo,
  y: redo,
  h: () => set({ isHidden: !state.isHidden }),
  b: toggleBlink,
  ",": () => turnPhoto(-1),
  ".": () => turnPhoto(+1),
  f: () => typeIn(element("filter")),
  g: () => typeIn(element("go-to")),
  escape: () => set(state.corners.length ? { corners: [] } : { selected: null }),
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(1 / 2),
  arrowleft: () => pan(-1, 0),
  arrowright: () => pan(+1, 0),
  arrowup: () => pan(0, +1),
  arrowdown: () => pan(0, -1),
  pageup: () => turnPhoto(-1, state.job.photos),
  pagedown: () => turnPhoto(+1, state.job.photos),
};
const BY_MODE = {
  label: { c: () => chooseTool("circle") },
  review: { c: () => judge("crater"), n: () => judge("not_crater") },
};
const BY_PANEL = {
  queue: {
    enter: () => showNextOpen(state.selected === state.queue[state.cursor] ? state.cursor + 1 : state.cursor),
    arrowleft: () => step(-1),
    arrowright: () => step(+1),
    arrowup: () => step(-chipColumns()),
    arrowdown: () => step(+chipColumns()),
    pageup: () => step(-PAGE),
    pagedown: () => step(+PAGE),
  },
  sweep: {
    enter: () => sweepSquare(),
    x: () => sweepSquare(true),
    arrowleft: () => stepSquare(-1),
    arrowright: () => stepSquare(+1),
  },
};

function typeIn(field) {
  field.focus();
  field.select();
}

function actionOf(key) {
  if (key === "enter" && state.corners.length) return finishCover;
  return BY_PANEL[state.panel]?.[key] ?? BY_MODE[state.job.mode][key] ?? EVERYWHERE[key];
}

export function startKeys() {
  addEventListener("keydown", onKey);
  // The keys go back to the viewer as soon as a control has done its work.
  addEventListener("change", ({ target }) => target.matches("select, [type=checkbox]") && target.blur());
  addEventListener("pointerup", ({ target }) => target.matches("[type=range]") && target.blur());
  addEventListener("submit", (event) => event.target.method !== "dialog" && event.preventDefault());
  addEventListener("click", ({ target, detail }) => {
    const button = target.closest("button, a");
    if (detail) button?.blur();
    if (button?.dataset.press) actionOf(button.dataset.press)();
  });
}

function onKey(event) {
  const pressed = event.key.toLowerCase();
  const hasControl = event.ctrlKey || event.metaKey;
  const key = hasControl && event.shiftKey && pressed === "z" ? "y" : pressed;
  if (document.querySelector("dialog[open]") || event.altKey || (hasControl && !["z", "y"].includes(key))) return;
  if (event.target.matches("input, select")) {
    if (["enter", "escape"].includes(key)) event.target.blur();
  } else if (actionOf(key) && !(key === "enter" && event.target.matches("button, a"))) {
    event.preventDefault();
    if (!event.repeat || MAY_REPEAT.test(key)) actionOf(key)();
  }
}
