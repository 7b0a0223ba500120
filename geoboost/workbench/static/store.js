// The one owner of the page's state. Other modules change it with `set`, and follow it with `watch`.
// Places are {x, y} in the job's CRS, as the picture of `photo` has them.

export let state = Object.freeze({
  job: null, // what the server says once: photos, sites, kinds
  panel: null,

  photo: null, // its name
  earlierPhoto: null,
  blink: null, // {other, isOtherShown}
  tone: { brightness: 0, contrast: 1 },
  view: null, // {x, y, metresPerPixel}
  size: null, // of the viewer: {width, height} in pixels
  picture: null, // the sharpest one on the screen: a rectangle and its photo
  problem: "", // why there is none
  filter: "",

  ground: { photo: null, marks: [], sites: [], cover: [] }, // what the server has for this view
  layers: { findings: true, buffers: false, sites: true, cover: false, squares: true },
  isHidden: false,
  selected: null, // the id of a mark; negative until it is stored
  hasHandles: false,

  tool: "point",
  newKind: "crater",
  newCover: "woods",
  isCoverOnEveryPhoto: true,
  corners: [], // of the cover that is being drawn
  draft: null, // the mark under the pointer while it is dragged

  pending: [], // changes that are not stored yet, the oldest first
  revision: 0, // counts the stored changes
  history: { can_undo: false, can_redo: false },
  notice: "",
  failure: "",

  queue: [], // ids
  verdicts: [], // one for each of them, or null
  cursor: 0,
  craters: new Map(), // by id, with a view on each photo

  site: 0,
  sweep: null, // {site, squares, photos}
  square: null, // the number of one of those

  placing: null,
  update: null,
});

const watchers = [];

export function set(changes) {
  const before = state;
  state = Object.freeze({ ...state, ...changes });
  for (const { names, react } of watchers) {
    if (names.some((name) => state[name] !== before[name])) react();
  }
}

// Calls `react` now, and whenever one of the named parts changes.
export function watch(names, react) {
  watchers.push({ names, react });
  react();
}
