// Pairs of clicks for a scan without a place: the scan on the left, a placed photo on the right.
// On the scan, x is the column and y is minus the row, before it is turned.

import { request } from "./api.js";
import { element, onButton, setOptions, showButtons } from "./dom.js";
import { aroundRing, fromBounds, pointOf, viewOf } from "./geometry.js";
import { photoNamed } from "./job.js";
import { GroundMap, shape } from "./map.js";
import { PictureLayer } from "./pictures.js";
import { set, state, watch } from "./store.js";

const LEAST_PAIRS = 3;
const SIDES = ["scan", "ground"];

const change = (changes) => set({ placing: { ...state.placing, message: "", ...changes } });
const turned = ({ x, y }, turns) => (turns % 4 ? turned({ x: -y, y: x }, turns - 1) : { x, y });
const outlineOf = (name) => aroundRing(photoNamed(name).outline);

export function startPlacing() {
  const { unplaced, photos } = state.job;
  const dialog = element("placing");
  const maps = Object.fromEntries(SIDES.map((side) => [side, startSide(side)]));
  const wholeGround = (photo) => ({ photo, groundView: viewOf(outlineOf(photo), maps.ground.size) });
  showButtons(
    element("unplaced"),
    "photo",
    unplaced.map(({ name }) => name),
    (button, name, row) => {
      button.firstChild.textContent = name;
      button.lastChild.textContent = unplaced[row].reason;
    },
  );
  onButton(element("unplaced"), (name) => {
    dialog.showModal();
    const { bounds, pixels, ground } = unplaced.find((scan) => scan.name === name);
    const pairs = { scan: pixels.map(([x, y]) => ({ x, y: -y })), ground: ground.map(pointOf) };
    const scanView = viewOf(fromBounds(bounds), maps.scan.size);
    const reference = photos.find((photo) => photo.is_reference)?.name ?? state.photo;
    set({ placing: { name, turns: 0, ...pairs, scanView, ...wholeGround(reference), message: "" } });
  });
  setOptions(
    element("placing-photo"),
    photos.map(({ name }) => [name, name]),
  );
  element("placing-photo").onchange = ({ target }) => change(wholeGround(target.value));
  element("turn").onclick = () => {
    const { turns, scanView } = state.placing;
    change({ turns: (turns + 1) % 4, scanView: { ...scanView, ...turned(scanView, 1) } });
  };
  element("take-back").onclick = takeBack;
  element("save-points").onclick = save;
  dialog.onclose = () => (state.placing.isSaved ? location.reload() : set({ placing: null }));
  watch(["placing"], () => state.placing && showStep());
}

function startSide(side) {
  const map = new GroundMap(element(`placing-${side}`));
  const pictures = new PictureLayer(map);
  const turns = () => (side === "scan" ? state.placing.turns : 0);
  let draw;
  pictures.onShown = (_, problem) => problem && change({ message: problem });
  map.onView = (view) => change({ [`${side}View`]: view });
  map.onRightClick = takeBack;
  map.onClick = (point) => {
    // A second click on the same side corrects the first.
    const paired = Math.min(...SIDES.map((own) => state.placing[own].length));
    change({ [side]: [...state.placing[side].slice(0, paired), turned(point, 4 - turns())] });
  };
  watch(["placing"], () => {
    if (!state.placing) return;
    const { name, photo, [`${side}View`]: view, [side]: points } = state.placing;
    map.show(view);
    pictures.show(side === "scan" ? { scan: name, turns: turns() } : { photo }, view);
    draw ??= map.layer();
    draw(points.map((point, row) => shape(turned(point, turns())).bindTooltip(`${row + 1}`, { permanent: true })));
  });
  return map;
}

function takeBack() {
  const kept = Math.max(...SIDES.map((side) => state.placing[side].length)) - 1;
  change(Object.fromEntries(SIDES.map((side) => [side, state.placing[side].slice(0, Math.max(kept, 0))])));
}

function showStep() {
  const { name, photo, scan, ground, message } = state.placing;
  const isPaired = scan.length === ground.length;
  const next = isPaired
    ? `Pair ${scan.length + 1}: click a road crossing or a field corner on one side.`
    : "Now click the same spot on the other side.";
  element("placing-name").textContent = name;
  element("placing-photo").value = photo;
  element("placing-step").textContent = message || next;
  element("save-points").disabled = !isPaired || scan.length < LEAST_PAIRS;
}

async function save() {
  const { name, scan, ground } = state.placing;
  const pairs = { pixels: scan.map(({ x, y }) => [x, -y]), ground: ground.map(({ x, y }) => [x, y]) };
  try {
    const { file } = await request("PUT", "points", { scan: name }, pairs);
    const next =
      state.job.mode === "review" ? "Close this, and update the map." : "Close this to see the scan in its place.";
    change({ isSaved: true, message: `Saved as ${file}. ${next}` });
  } catch (error) {
    change({ message: error.message });
  }
}
