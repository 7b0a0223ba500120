// Points are {x, y}. A ring is a list of [x, y]. A rectangle is its centre with `width_m` and `height_m`.

export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
export const pointOf = ([x, y]) => ({ x, y });
export const circleFrom = (centre, rim) => ({ x: centre.x, y: centre.y, diameter_m: 2 * distance(centre, rim) });
export const squareAround = ({ x, y }, side_m) => ({ x, y, width_m: side_m, height_m: side_m });

export function fromBounds([west, south, east, north]) {
  return {
    x: (west + east) / 2,
    y: (south + north) / 2,
    width_m: Math.abs(east - west),
    height_m: Math.abs(north - south),
  };
}

export function aroundRing(ring) {
  const [xs, ys] = [0, 1].map((axis) => ring.map((corner) => corner[axis]));
  return fromBounds([Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)]);
}

export const centreOf = (mark) => (mark.rings ? aroundRing(mark.rings[0]) : mark);

export function ringOf({ x, y, width_m, height_m }) {
  const [west, south, east, north] = [x - width_m / 2, y - height_m / 2, x + width_m / 2, y + height_m / 2];
  return [
    [west, south],
    [east, south],
    [east, north],
    [west, north],
  ];
}

// `inner` is a point or a rectangle.
export function holds(outer, inner) {
  return (
    2 * Math.abs(inner.x - outer.x) + (inner.width_m ?? 0) <= outer.width_m &&
    2 * Math.abs(inner.y - outer.y) + (inner.height_m ?? 0) <= outer.height_m
  );
}

export function shownBy({ x, y, metresPerPixel }, { width, height }) {
  return { x, y, width_m: width * metresPerPixel, height_m: height * metresPerPixel };
}

export function viewOf({ x, y, width_m, height_m }, { width, height }, margin = 1.04) {
  return { x, y, metresPerPixel: margin * Math.max(width_m / width, height_m / height) };
}

const edgesOf = (ring) => ring.map((corner, row) => [pointOf(ring.at(row - 1)), pointOf(corner)]);

// Two convex rings meet unless they lie apart across one of their edges.
export function meet(first, second) {
  return [...edgesOf(first), ...edgesOf(second)].every(([a, b]) => {
    const across = ([x, y]) => (x - a.x) * (b.y - a.y) - (y - a.y) * (b.x - a.x);
    const [own, other] = [first.map(across), second.map(across)];
    return Math.max(...own) >= Math.min(...other) && Math.max(...other) >= Math.min(...own);
  });
}

export function isInside(rings, { x, y }) {
  const crosses = ([a, b]) => a.y > y !== b.y > y && x < a.x + ((y - a.y) * (b.x - a.x)) / (b.y - a.y);
  return rings.flatMap(edgesOf).filter(crosses).length % 2 === 1;
}

export function distanceToEdge(rings, point) {
  const distances = rings.flatMap(edgesOf).map(([a, b]) => L.LineUtil.pointToSegmentDistance(point, a, b));
  return distances.reduce((least, own) => Math.min(least, own));
}
