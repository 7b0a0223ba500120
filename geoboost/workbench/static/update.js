// "Update the map": the server runs the result's command again, and this shows how far it is.

import { pause, request } from "./api.js";
import { element } from "./dom.js";
import { refuse } from "./edits.js";
import { set, state, watch } from "./store.js";

const POLL_MS = 400;

export function startUpdate() {
  const { update, has_report, is_updating } = state.job;
  const dialog = element("updating");
  element("report").hidden = !has_report;
  element("update").hidden = !update;
  if (!update) return;
  element("update-note").textContent = update.refusal || update.note;
  element("learn").hidden = !update.can_learn;
  element("keep-model").hidden = Boolean(update.refusal);
  element("update").onclick = () =>
    state.pending.length ? refuse("Wait until your changes are saved") : dialog.showModal();
  element("learn").onclick = () => follow(request("POST", "update", null, { learn: true }));
  element("keep-model").onclick = () => follow(request("POST", "update", null, { learn: false }));
  // The marks have other ids afterwards.
  dialog.onclose = () => state.update && location.reload();
  watch(["update"], showUpdate);
  if (is_updating) {
    dialog.showModal();
    follow(request("GET", "update"));
  }
}

async function follow(first) {
  set({ update: { running: true, stage: "Starting" } });
  try {
    set({ update: await first });
    while (state.update.running) {
      await pause(POLL_MS);
      set({ update: await request("GET", "update") });
    }
  } catch (error) {
    set({ update: { error: error.message } });
  }
}

function showUpdate() {
  const { running, stage, done = 0, total = 1, text, error, warnings = [] } = state.update ?? {};
  element("updating").dataset.step = !state.update ? "choosing" : running ? "running" : error ? "failed" : "done";
  element("update-stage").textContent = stage;
  Object.assign(element("update-progress"), { max: total || 1, value: done });
  element("update-text").textContent = error ? `The map was not updated. ${error}` : text;
  element("update-warnings").textContent = warnings.join("\n");
}
