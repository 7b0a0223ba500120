// Talking to the server. Changes are sent one at a time and in order, while the page moves on.

const status = document.querySelector("#saved");
const failure = document.querySelector("#failure");
const LOCKED = 423;
let lastChange = Promise.resolve();
let unsaved = 0;

export function address(path, fields) {
  return `${path}?${new URLSearchParams(fields)}`;
}

export async function request(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new Error("geoboost has stopped. Start it again, and open the address that it prints.");
  if (response.status === LOCKED) {
    // Nothing was changed, and the server has already waited a while.
    status.textContent = `Waiting to save. ${answer.error}`;
    return request(method, path, body);
  }
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Runs `change` after all earlier changes. After a failure none is sent: the page no longer shows what is stored.
// A change that stored nothing returns a `notice` that says why.
export function save(change) {
  showUnsaved(+1);
  lastChange = lastChange.then(change).then((outcome) => showUnsaved(-1, outcome?.notice));
  lastChange.catch((error) => fail(`Your last change was not saved. ${error.message}`));
  return lastChange;
}

// Maps keys, in lower case, to actions. A button with `data-key` does what its key does.
export function bindKeys(actions) {
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const isShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
    if (!(key in actions) || isShortcut || failure.open) return;
    event.preventDefault();
    // A key held down must not judge craters that nobody saw.
    if (!event.repeat || key.length > 1) actions[key]();
  });
  for (const button of document.querySelectorAll("[data-key]")) {
    button.addEventListener("click", () => actions[button.dataset.key]());
  }
}

function showUnsaved(step, notice = "Saved") {
  unsaved += step;
  status.textContent = unsaved ? "Saving…" : notice;
}

function fail(message) {
  if (failure.open) return;
  status.textContent = unsaved ? "Not saved" : status.textContent;
  failure.querySelector("p").textContent = message;
  failure.showModal();
}

failure.addEventListener("close", () => location.reload());
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  fail(event.reason.message);
});
addEventListener("beforeunload", (event) => unsaved && !failure.open && event.preventDefault());
