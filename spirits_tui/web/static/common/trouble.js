// The banner that every page shows while its server is out of reach.

import { byId, setText } from "./dom.js";
import { failureText } from "./texts.js";

/** Say why the server cannot be reached, or with null, take the banner away. */
export function showTrouble(failure) {
  setText(byId("trouble"), failure ? failureText(failure) : "");
}
