// What a seat is told beyond the usual: the latest of it at the desk, and all of it further down.

import { byId, element, fill } from "../common/dom.js";

export function drawInformation(view) {
  const { latest = [], whole = [] } = view.information ?? {};
  const box = byId("latest-information");
  const shownBefore = box.textContent;
  box.hidden = latest.length === 0 || view.status === "finished";
  fill(box, latest, paragraphs);
  // On a small screen the end matters most, since that is what changes.
  if (shownBefore && box.textContent !== shownBefore) box.scrollTop = box.scrollHeight;
  // Until there is more than one period to tell of, the two are the same.
  byId("information").hidden = whole.length === latest.length;
  fill(byId("information-lines"), whole, paragraphs);
}

function paragraphs(lines) {
  return lines.map((line) => element("p", "foreign", line));
}
