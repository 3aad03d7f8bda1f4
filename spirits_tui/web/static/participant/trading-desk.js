// What a person trades from: the last price, what became of their orders, and their holding.

import { byId, element, fill, setText } from "../common/dom.js";
import { orderText, price, quotePeriods, text } from "../common/texts.js";
import { Desk, chartPeriods, fundamentalLines, spoken } from "./desk.js";

export class TradingDesk extends Desk {
  drawLastResult(view) {
    setText(byId("cash"), price(view.cash));
    setText(byId("shares"), String(view.shares));
    setText(byId("closing-note"), closingNote(view));

    const period = view.prices.length;
    byId("opening").hidden = period > 0;
    byId("last-result").hidden = period === 0;
    byId("last-turn").hidden = !view.turns[period - 1];
    if (period === 0) return;

    const lastPrice = view.prices[period - 1];
    const volume = view.volumes[period - 1];
    const label = volume ? text("last-price", { period }) : text("last-quote", { period });
    setText(byId("last-price-label"), label);
    setText(byId("last-price"), lastPrice === null ? "–" : price(lastPrice));
    setText(byId("last-volume"), volume ? text("volume-count", { volume }) : text("volume-none"));
    const dividend = price(view.dividends[period - 1]);
    setText(byId("last-dividend"), text("dividend-each", { dividend }));

    const turn = view.turns[period - 1];
    fill(byId("last-turn"), [period, turn], () => (turn ? turnItems(turn, period, lastPrice) : []));
  }

  newInPeriod(view) {
    const holding = [spoken("cash-label", "cash"), spoken("shares-label", "shares")];
    if (view.prices.length === 0) return holding;
    const turn = [...byId("last-turn").children].map((item) => item.textContent);
    return [spoken("last-price-label", "last-price", "last-volume"), ...turn, ...holding];
  }

  chartData(view) {
    const quotes = quotePeriods(view);
    const forecasts = view.turns.map((turn) => turn?.forecast ?? null);
    // With nothing to draw, the axis alone would suggest a price.
    byId("chart").hidden = view.prices.every((known) => known === null) && !view.debrief;
    return {
      periods: chartPeriods(view, view.periods),
      lines: [
        { label: text("price"), kind: "price", values: view.prices, quotes },
        { label: text("your-forecast"), kind: "forecast", colour: 1, values: forecasts },
        ...fundamentalLines(view),
      ],
      volume: { label: text("volume"), values: view.volumes },
      quoteLabel: text("quote"),
    };
  }
}

function turnItems({ missed, orders, settlement }, period, tradePrice) {
  const items = orders.map((order) => {
    const values = { order: orderText(order), filled: order.filled };
    if (order.filled === 0) return element("li", "", text("fate-none", values));
    values.price = price(tradePrice);
    return element("li", "traded", text(`fate-${order.side}`, values));
  });
  if (missed) items.push(element("li", "warning", text("missed-and-held", { period })));
  else if (orders.length === 0) items.push(element("li", "", text("you-held", { period })));

  const income = { dividends: price(settlement.dividends), interest: price(settlement.interest) };
  return [...items, element("li", "muted", text("income", income))];
}

/** Say how the final wealth follows from the last holding. */
function closingNote({ status, cash, shares, buyback, prices }) {
  if (status !== "finished" || prices.length === 0) return "";
  if (buyback === null) return text("closing-early", { cash: price(cash), shares });
  return text("closing-buyback", { cash: price(cash), shares, buyback: price(buyback) });
}
