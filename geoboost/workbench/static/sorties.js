// The strip under the viewer: the selected crater, or else the middle of the view, on every photo.

import { settled } from "./api.js";
import { element, fillChip, onButton, percent, showButtons } from "./dom.js";
import { squareAround } from "./geometry.js";
import { photoNamed } from "./job.js";
import { photosInView, showPhoto } from "./photos.js";
import { pictureAddress } from "./pictures.js";
import { chipAddress } from "./queue.js";
import { state, watch } from "./store.js";
import { inView } from "./viewer.js";

const MOST_CHIPS = 24;
const CHIP_PX = 160;

export function startSorties() {
  if (element("sorties").hidden) return;
  onButton(element("sorties"), showPhoto);
  watch(["view", "selected", "craters", "photo"], settled(showStrip));
}

function showStrip() {
  const crater = state.craters.get(state.selected);
  const chips = crater ? crater.views.map((view) => craterChip(crater, view)) : groundChips();
  const names = chips.map(({ photo }) => photo);
  showButtons(element("sorties"), "chip", names, (button, name, row) => {
    const { date } = photoNamed(name);
    fillChip(button, chips[row].source, [date ?? name, chips[row].outcome].filter(Boolean).join("\n"));
    button.title = name;
    button.ariaPressed = name === state.photo;
  });
}

function craterChip(crater, view) {
  const outcome = crater.note ? "" : view.probability === null ? "not detected" : percent(view.probability);
  return { photo: view.photo, source: chipAddress(crater, view), outcome };
}

function groundChips() {
  const shown = inView();
  const square = squareAround(shown, Math.min(shown.width_m, shown.height_m));
  return photosInView()
    .slice(0, MOST_CHIPS)
    .map(({ name: photo }) => ({ photo, source: pictureAddress({ photo, ...square, size_px: CHIP_PX }) }));
}
