// Requests to the server.

export const LOCKED = 423;

export function address(path, fields) {
  return fields ? `${path}?${new URLSearchParams(fields)}` : path;
}

// Throws the server's own words, with its `status`.
export async function request(method, path, fields, body) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address(path, fields), options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new Error("geoboost has stopped. Start it again, and open the address that it prints.");
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Calls `action` once the calls have stopped for a moment. A pan passes through many views, and only the last counts.
export function settled(action, milliseconds = 90) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
