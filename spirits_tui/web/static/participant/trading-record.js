// A trader's table of periods, newest first, and what their trades came to at the end.

import { byId, element, fill, tableRow } from "../common/dom.js";
import { orderText, price, quotePeriods, text } from "../common/texts.js";
import { card } from "./ending.js";

export function drawTurns(view) {
  const periods = view.prices.map((marketPrice, index) => ({
    period: index + 1,
    marketPrice,
    volume: view.volumes[index],
    turn: view.turns[index],
  }));
  byId("history").hidden = periods.length === 0;
  fill(byId("history-rows"), periods, () => [...periods].reverse().flatMap(periodRows));
  byId("quote-meaning").hidden = quotePeriods(view).length === 0;
}

function periodRows({ period, marketPrice, volume, turn }) {
  let priceCell = "–";
  if (marketPrice !== null) {
    const tag = volume === 0 ? element("small", "tag", text("quote")) : null;
    priceCell = element("span", "", tag, " ", price(marketPrice));
  }
  let holding = ["–", "–"];
  if (turn) holding = [price(turn.settlement.cash), String(turn.settlement.shares)];
  const numbers = tableRow("td", [String(period), priceCell, String(volume), ...holding]);
  if (!turn) return [numbers];

  const details = tableRow("td", [turnText(turn)]);
  details.className = "turn";
  details.firstChild.colSpan = numbers.children.length;
  return [numbers, details];
}

function turnText({ missed, orders, settlement }) {
  const parts = orders.map((order) =>
    text("fate-short", { order: orderText(order), filled: order.filled }),
  );
  if (parts.length === 0) parts.push(missed ? text("missed-short") : text("held-short"));
  const income = { dividends: price(settlement.dividends), interest: price(settlement.interest) };
  return [...parts, text("income", income)].join(" ");
}

export function tradeCards({ trades }) {
  if (!trades) return [];
  const { bought, sold, gain } = trades;
  let verdict = text("trades-even");
  if (gain > 0) verdict = text("trades-gained", { amount: price(gain) });
  if (gain < 0) verdict = text("trades-lost", { amount: price(-gain) });
  return [
    card(
      text("debrief-trades"),
      element("p", "figure", text("trades-count", { bought, sold })),
      element("p", "", verdict),
    ),
  ];
}
