// Changes to marks. They are sent one at a time and in order, while the page moves on.

import { LOCKED, pause, request } from "./api.js";
import { centreOf, holds } from "./geometry.js";
import { asShown, layerOf, selectedMark } from "./marks.js";
import { set, state } from "./store.js";
import { inView } from "./viewer.js";

const RETRY_MS = 1000;

export const refuse = (notice) => set({ notice });

// The last of these new marks is selected at once, so that the next key or click is about it.
export function addMarks(...drawn) {
  const id = Math.min(0, ...state.pending.map((change) => change.id ?? 0)) - 1;
  const layer = layerOf(asShown(drawn.at(-1)));
  const layers = state.layers[layer] ? state.layers : { ...state.layers, [layer]: true };
  set({ selected: id, hasHandles: true, layers });
  send({ method: "POST", path: "marks", id, body: drawn });
}

export const changeMark = (id, body) => send({ method: "PATCH", id, body });
export const removeMark = (id) => send({ method: "DELETE", id });
export const undo = () => send({ method: "POST", path: "undo" });
export const redo = () => send({ method: "POST", path: "redo" });

// The selected mark, if the analyst can see that it is selected.
export function markToEdit() {
  const mark = selectedMark();
  if (!mark) return refuse("Select a mark first");
  if (state.isHidden || !state.layers[layerOf(mark)]) return refuse("Not changed: the marks are hidden");
  return mark;
}

async function send(change) {
  set({ pending: [...state.pending, { ...change, photo: state.photo }], notice: "" });
  if (state.pending.length > 1) return;
  try {
    while (state.pending.length) takeOutcome(await stored(state.pending[0]));
  } catch (error) {
    // No later change is sent: the page no longer shows what is stored.
    set({ failure: `Your last change was not saved. ${error.message}` });
  }
}

async function stored({ method, path, id, photo, body }) {
  for (;;) {
    try {
      return await request(method, path ?? `marks/${id}`, { photo, opening: state.job.opening }, body);
    } catch (error) {
      if (error.status !== LOCKED) throw error;
      set({ notice: `Waiting to save. ${error.message}` });
      await pause(RETRY_MS);
    }
  }
}

function takeOutcome({ photo, marks, notice, history }) {
  const [change, ...later] = state.pending;
  const last = marks.at(-1);
  // A new mark has its id only now, and one of another kind has a new id.
  const id = last?.id ?? (change.id < 0 ? null : change.id);
  const pending = later
    .map((own) => (own.id && own.id === change.id ? { ...own, id } : own))
    .filter((own) => own.id !== null);
  set({
    pending,
    history,
    notice: notice || "Saved",
    revision: state.revision + 1,
    selected: state.selected === change.id ? id : state.selected,
    ground:
      photo === state.ground.photo ? { ...state.ground, marks: withChanged(state.ground.marks, marks) } : state.ground,
    ...withCraters(marks),
  });
  if (last && change.id === undefined) showReversed(photo, last);
}

function withChanged(marks, changed) {
  const kept = marks.filter((mark) => !changed.some(({ id }) => id === mark.id));
  return [...kept, ...changed.filter((mark) => !mark.is_gone)];
}

function withCraters(marks) {
  if (state.job.mode !== "review") return {};
  const [queue, verdicts, craters] = [[...state.queue], [...state.verdicts], new Map(state.craters)];
  let cursor = state.cursor;
  for (const mark of marks.filter(({ kind }) => kind === "crater")) {
    const row = queue.includes(mark.id) ? queue.indexOf(mark.id) : queue.push(mark.id) - 1;
    verdicts[row] = mark.verdict;
    if (craters.has(mark.id)) craters.set(mark.id, { ...craters.get(mark.id), ...mark, isStale: true });
    if (!mark.is_gone) continue;
    queue.splice(row, 1);
    verdicts.splice(row, 1);
    craters.delete(mark.id);
    cursor = Math.max(0, row < cursor || cursor === queue.length ? cursor - 1 : cursor);
  }
  return { queue, verdicts, craters, cursor };
}

// Undo and redo lead to what they changed, on whichever photo that is.
function showReversed(photo, mark) {
  const { x, y } = centreOf(mark);
  const row = mark.note === "added" ? -1 : state.queue.indexOf(mark.id);
  set({
    photo,
    blink: null,
    isHidden: false,
    selected: mark.id,
    hasHandles: false,
    view: holds(inView(), { x, y }) && (row < 0 || state.panel !== "queue") ? state.view : { ...state.view, x, y },
    cursor: row < 0 ? state.cursor : row,
  });
}
