// Lays out the instructions: once as a step of joining, and once in a sheet to read again.

import { byId, element, tableRow } from "../common/dom.js";
import { money, points, text } from "../common/texts.js";

export function putInstructions(welcome) {
  const pay = welcome.pay && payText(welcome.pay);
  for (const container of document.querySelectorAll(".instructions")) {
    container.append(...welcome.instructions.map(blockElement));
    if (pay) container.append(element("p", "card", pay));
  }

  const sheet = byId("reread");
  for (const opener of document.querySelectorAll(".reread")) {
    opener.addEventListener("click", () => sheet.showModal());
  }
  byId("reread-close").addEventListener("click", () => sheet.close());
}

function blockElement(block) {
  const node = plainBlockElement(block);
  // The instructions are those of the market's prompts, and may not be in the page's language.
  node.dir = "auto";
  return node;
}

function plainBlockElement(block) {
  switch (block.kind) {
    case "heading":
      return element("h2", "", block.text);
    case "list":
      return element("ul", "", ...block.items.map((item) => element("li", "", item)));
    case "table":
      return scrollingTable(block.rows);
    default:
      return element("p", "", block.text);
  }
}

function scrollingTable([header, ...rows]) {
  const table = element(
    "table",
    "",
    element("thead", "", tableRow("th", header)),
    element("tbody", "", ...rows.map((row) => tableRow("td", row))),
  );
  const frame = element("div", "table-frame", table);
  frame.tabIndex = 0; // so that a keyboard can scroll it
  return frame;
}

function payText({ rate, fee, currency }) {
  const sentences = [];
  if (fee > 0) sentences.push(text("pay-fee", { fee: money(fee, currency) }));
  if (rate > 0) {
    const count = pointsWorthWholeCents(rate);
    const amount = money(rate * count, currency);
    sentences.push(text("pay-rate", { amount, points: points(count) }));
  }
  return sentences.join(" ");
}

/** Return a number of points to state the rate for, so that rounding to cents hides nothing. */
function pointsWorthWholeCents(rate) {
  const isWorthWholeCents = (count) => {
    const cents = rate * count * 100;
    return cents > 0.5 && Math.abs(cents - Math.round(cents)) < 1e-6;
  };
  return [1e3, Math.round(1 / rate), 1e4, 1e5].find(isWorthWholeCents) ?? 1e6;
}
