// Look-ups in what the server says once.

import { setOptions, words } from "./dom.js";
import { state } from "./store.js";

export const photoNamed = (name) => state.job.photos.find((photo) => photo.name === name);

export function listKindsAndCovers(kindSelect, coverSelect) {
  setOptions(
    kindSelect,
    Object.entries(state.job.kinds).map(([name, { title }]) => [name, title]),
  );
  setOptions(
    coverSelect,
    Object.keys(state.job.covers).map((name) => [name, words(name)]),
  );
}
