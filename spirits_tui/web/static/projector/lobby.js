// The invitation: the QR code, the address, and who has joined.

import { byId, element, fill, setText } from "../common/dom.js";
import { text } from "../common/texts.js";

const MAX_SHOWN_NAMES = 40;

/** Return an address as someone would type it. A browser supplies `http://` by itself. */
export function shortAddress(url) {
  return url.replace(/^http:\/\//, "").replace(/\/$/, "");
}

export function drawLobby(view) {
  const address = shortAddress(view.join_url);
  setText(byId("address"), address);
  byId("address").style.setProperty("--characters", address.length);
  setText(byId("joined"), text("joined-count", view));
  byId("joined-share").style.width = `${(100 * view.joined) / Math.max(view.places, 1)}%`;

  // The newest come first, so that everyone sees their own name arrive, however full the room.
  const newest = view.names.slice(-MAX_SHOWN_NAMES).reverse();
  fill(byId("names"), newest, () => newest.map((name) => element("li", "foreign", name)));
}
