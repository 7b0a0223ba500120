// Small helpers for the page's elements. Users' text only ever becomes `textContent` or an attribute.

export const element = (id) => document.getElementById(id);
const fromTemplate = (id) => element(id).content.firstElementChild.cloneNode(true);
export const count = (number) => number.toLocaleString("en");
export const percent = (share) => (share > 0.99 ? "> 99 %" : share < 0.01 ? "< 1 %" : `${Math.round(100 * share)} %`);
export const words = (name) => name[0].toUpperCase() + name.slice(1).replace("_", " ");

const colours = {};

export function colour(name) {
  colours[name] ??= getComputedStyle(document.body).getPropertyValue(`--${name}`);
  return colours[name];
}

// Calls `action` once before the next frame is drawn, however often it is asked for.
export function nextFrame(action) {
  let frame;
  return () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(action);
  };
}

export function setOptions(select, titleByValue) {
  select.replaceChildren(...titleByValue.map(([value, title]) => new Option(title, value)));
}

// Gives `list` one button for each key. A button that stays keeps its picture, and a click that is under way.
export function showButtons(list, template, keys, fill) {
  const earlier = new Map([...list.children].map((button) => [button.dataset.key, button]));
  const buttons = keys.map((key) => earlier.get(String(key)) ?? fromTemplate(template));
  buttons.forEach((button, row) => {
    button.dataset.key = keys[row];
    fill(button, keys[row], row);
  });
  const isSame = buttons.length === list.children.length && buttons.every((own, row) => own === list.children[row]);
  if (!isSame) list.replaceChildren(...buttons);
}

export function onButton(list, action) {
  list.addEventListener("click", (event) => {
    const key = event.target.closest("[data-key]")?.dataset.key;
    if (key !== undefined) action(key);
  });
}

export function onEnter(field, action) {
  field.addEventListener("keydown", ({ key }) => key === "Enter" && action(field.value));
}

export function fillChip(button, source, caption) {
  if (button.firstChild.getAttribute("src") !== source) button.firstChild.src = source;
  button.lastChild.textContent = caption;
}
