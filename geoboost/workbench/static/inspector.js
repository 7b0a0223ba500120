// The selected mark: what is known of it, and the fields that change it.

import { element, percent } from "./dom.js";
import { changeMark, markToEdit, refuse, removeMark } from "./edits.js";
import { centreOf, holds } from "./geometry.js";
import { listKindsAndCovers } from "./job.js";
import { MARK_STATE, selectedMark } from "./marks.js";
import { state, watch } from "./store.js";
import { inView } from "./viewer.js";

const NOTES = {
  added: "Added in review",
  known: "From a catalogue",
  earlier: "Judged earlier, and no longer found",
  dropped: "Label dropped as likely wrong",
  moved: "Label moved onto the crater",
  unlabelled: "Likely crater without a label",
};
const POLYGONS = { area: "Fully labelled ground", swept: "Swept ground", cover: "Drawn cover" };
const VERDICTS = { crater: "Confirmed", not_crater: "Rejected", unsure: "Unsure" };

export function removeSelected() {
  const mark = markToEdit();
  if (!mark) return;
  if (holds(inView(), centreOf(mark))) removeMark(mark.id);
  else refuse("Not removed: the selected mark is not in view");
}

export function startInspector() {
  const { kind, cover, diameter_m, comment } = element("mark").elements;
  listKindsAndCovers(kind, cover);
  for (const field of [kind, cover, diameter_m, comment]) field.onchange = () => store(field);
  watch(MARK_STATE, showMark);
}

function store(field) {
  const mark = field.value === "" && field.type === "number" ? null : markToEdit();
  if (mark && field.reportValidity())
    changeMark(mark.id, { [field.name]: field.type === "number" ? field.valueAsNumber : field.value });
  else showMark();
}

function showMark() {
  const form = element("mark");
  const mark = selectedMark();
  form.hidden = !mark;
  for (const button of document.querySelectorAll("header [data-verdict]")) {
    button.ariaPressed = button.dataset.verdict === mark?.verdict;
  }
  if (!mark) return;
  form.dataset.shape = mark.rings ? mark.kind : "point";
  element("facts").textContent = factsOf(mark).filter(Boolean).join(" · ") || state.job.kinds[mark.kind].title;
  for (const name of ["kind", "cover", "diameter_m", "comment"]) {
    const value = typeof mark[name] === "number" ? mark[name].toFixed(1) : (mark[name] ?? "");
    if (form.elements[name] !== document.activeElement) form.elements[name].value = value;
  }
}

function factsOf(mark) {
  if (mark.rings) return [POLYGONS[mark.kind], mark.photo === "" && "on every photo"];
  return [
    VERDICTS[mark.verdict],
    NOTES[mark.note],
    mark.known_comment,
    mark.probability > 0 && `Probability ${percent(mark.probability)}`,
    mark.position_error_m >= 0.5 && `Place ± ${mark.position_error_m.toFixed(0)} m`,
  ];
}
