// What a seat is told beyond the usual: the latest of it at the desk, and all of it further down.

import { byId, element, fill } from "../common/dom.js";

export function drawInformation(view) {
  const { latest = [], whole = [] } = view.information ?? {};
  byId("latest-information").hidden = latest.length === 0 || view.status === "finished";
  fill(byId("latest-information"), latest, paragraphs);
  // Until there is more than one period to tell of, the two are the same.
  byId("information").hidden = whole.length === latest.length;
  fill(byId("information-lines"), whole, paragraphs);
}

function paragraphs(lines) {
  return lines.map((line) => element("p", "foreign", line));
}
