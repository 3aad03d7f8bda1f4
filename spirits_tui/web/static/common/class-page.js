// Starts a page that watches the whole class: the projector's or the host's.

import { fetchWelcome } from "./api.js";
import { showScreen } from "./dom.js";
import { Live } from "./live.js";
import { tabStore } from "./storage.js";
import { useTexts } from "./texts.js";
import { showTrouble } from "./trouble.js";

/** Return the link's token, and take it out of the address bar, which a room can read. */
function takeToken() {
  const key = `token:${location.pathname}`;
  const tokenInLink = location.hash.slice(1);
  if (tokenInLink && tabStore.set(key, tokenInLink)) {
    history.replaceState(null, "", location.pathname + location.search);
  }
  return tabStore.get(key);
}

/** Load the texts and connect. `makeDraw(live, welcome)` returns the function that draws a view. */
export async function watchClass(makeDraw) {
  const token = takeToken();
  // Pasting a link that differs only in its token does not load the page again by itself.
  addEventListener("hashchange", () => location.reload());
  const welcome = await fetchWelcome();
  useTexts(welcome);

  const shutOut = () => showScreen("link-invalid");
  if (!token) return shutOut();
  const live = new Live(token, {
    onView: (view) => (view.type === "class" ? draw(view) : shutOut()),
    onTrouble: showTrouble,
    onShutOut: shutOut,
  });
  const draw = makeDraw(live, welcome);
}
