// Small helpers for the document. Text only ever enters it as text nodes, never as markup.

export function byId(id) {
  return document.getElementById(id);
}

/** Make an element. A child that is a string becomes text, and one that is null is left out. */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== null));
  return node;
}

export function button(className, label, onClick) {
  const node = element("button", className, label);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

/** Change an element's text only if it differs, so that a screen reader does not repeat it. */
export function setText(node, words) {
  if (node.textContent !== words) node.textContent = words;
}

/** Show one element of the class `screen`, and move the focus to its heading if it was hidden. */
export function showScreen(id) {
  const screen = byId(id);
  if (!screen.hidden) return;
  for (const other of document.querySelectorAll(".screen")) other.hidden = other !== screen;
  scrollTo(0, 0);
  screen.querySelector("h1[tabindex]")?.focus({ preventScroll: true });
}

const drawnFrom = new WeakMap();

/** Fill a container with `build(data)`, unless it was last filled from equal data.

    Views arrive whole and often. Leaving unchanged parts alone keeps the focus, a selection and a
    screen reader's place where they are. */
export function fill(container, data, build) {
  const fingerprint = JSON.stringify(data);
  if (drawnFrom.get(container) === fingerprint) return;
  drawnFrom.set(container, fingerprint);
  container.replaceChildren(...build(data).filter((child) => child !== null));
}

export function tableRow(cellTag, cells) {
  return element("tr", "", ...cells.map((cell) => element(cellTag, "", cell)));
}
