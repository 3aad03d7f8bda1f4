// Speaks to a screen reader, through a live region that nobody sees.

import { byId, element } from "../common/dom.js";

export function announce(words) {
  // A new node is spoken even if it has the same words as the last one.
  byId("announcer").replaceChildren(element("p", "", words));
}
