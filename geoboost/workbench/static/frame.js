// What surrounds the viewer: the panels, the counts, and whether all is saved.

import { count, element } from "./dom.js";
import { set, state, watch } from "./store.js";
import { showSite } from "./sweep.js";

export function startFrame() {
  const { job } = state;
  element("title").textContent = job.title;
  document.title = `geoboost ${job.mode}: ${job.title}`;
  for (const tab of document.querySelectorAll("[data-tab]")) {
    const panel = tab.dataset.tab;
    tab.hidden = panel === "unplaced" && !job.unplaced.length;
    tab.onclick = () => {
      set({ panel });
      if (panel === "sweep") showSite();
    };
    watch(["panel"], () => {
      tab.ariaPressed = state.panel === panel;
      element(`${panel}-panel`).hidden = state.panel !== panel;
    });
  }
  watch(["pending", "notice", "failure", "history"], showSaved);
  watch(["ground"], showLabelCounts);
  addEventListener("beforeunload", (event) => {
    document.activeElement.blur(); // stores a comment that was being typed
    if (state.pending.length && !state.failure) event.preventDefault();
  });
}

export function reportFailures() {
  const dialog = element("failure");
  dialog.onclose = () => location.reload();
  watch(["failure"], () => {
    dialog.querySelector("p").textContent = state.failure;
    if (state.failure && !dialog.open) dialog.showModal();
  });
  addEventListener("unhandledrejection", (event) => {
    event.preventDefault();
    set({ failure: state.failure || event.reason.message });
  });
}

function showSaved() {
  const { pending, notice, failure, history } = state;
  const isWaiting = notice.startsWith("Waiting");
  const text = pending.length && failure ? "Not saved" : pending.length && !isWaiting ? "Saving…" : notice;
  element("saved").textContent = text;
  element("saved").classList.toggle("notice", !["Saved", "Saving…"].includes(text));
  element("undo").disabled = !history.can_undo && !pending.length;
  element("redo").disabled = !history.can_redo;
}

function showLabelCounts() {
  const { counts } = state.ground;
  if (!counts) return;
  element("counts").textContent =
    `On this photo. Craters: ${count(counts.craters)} · Squares: ${count(counts.squares)}`;
  element("advice").textContent = counts.stray
    ? `Craters outside every square: ${count(counts.stray)}. Draw a square around the ground that you have finished.`
    : "";
}
