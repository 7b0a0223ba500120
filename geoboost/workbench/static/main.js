// Loads the job, chooses the first view, and starts each part of the page.

import { request } from "./api.js";
import { element } from "./dom.js";
import { reportFailures, startFrame } from "./frame.js";
import { aroundRing, viewOf } from "./geometry.js";
import { startInspector } from "./inspector.js";
import { startKeys } from "./keys.js";
import { startOverlays } from "./overlays.js";
import { startPhotos } from "./photos.js";
import { placeInAddress, startPlace } from "./place.js";
import { startPlacing } from "./placing.js";
import { showRow, startQueue } from "./queue.js";
import { startSorties } from "./sorties.js";
import { set } from "./store.js";
import { showSite, startSweep } from "./sweep.js";
import { startTools } from "./tools.js";
import { startUpdate } from "./update.js";
import { startViewer, viewer } from "./viewer.js";

async function start() {
  const job = await request("GET", "job");
  const { queue, verdicts, history } = job;
  const isReview = job.mode === "review";
  document.body.dataset.mode = job.mode;
  element("sorties").hidden = job.photos.length < 2;
  const [first] = job.photos;
  const { size } = viewer;
  const kept = placeInAddress(job);
  const panel = isReview ? (queue.length ? "queue" : "sweep") : "guide";
  set({
    job,
    queue,
    verdicts,
    history,
    size,
    panel,
    photo: first.name,
    view: viewOf(aroundRing(first.outline), size),
    ...kept,
  });
  if (isReview && !kept) await (queue.length ? showRow(Math.max(0, verdicts.indexOf(null))) : showSite());
  const parts = [startViewer, startOverlays, startFrame, startTools, startPhotos, startSorties, startInspector];
  if (isReview) parts.push(startQueue, startSweep);
  for (const startPart of [...parts, startPlace, startPlacing, startUpdate, startKeys]) startPart();
}

reportFailures();
start();
