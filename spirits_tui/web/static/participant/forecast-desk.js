// What a person forecasts from: the last price and miss, their points, and the chart.

import { byId, setText } from "../common/dom.js";
import { number, points, price, text } from "../common/texts.js";
import { Desk, chartPeriods, fundamentalLines, spoken } from "./desk.js";

const HALF_A_CENT = 0.005;

export class ForecastDesk extends Desk {
  constructor(facts) {
    super(facts);
    const [low, high] = facts.opening_range.map((end) => number(end));
    setText(byId("opening-hint"), text("opening-hint", { low, high }));
  }

  drawLastResult(view) {
    setText(byId("total"), text("points-count", { points: points(view.total_points) }));
    const lastPeriod = view.prices.length;
    byId("opening").hidden = lastPeriod > 0;
    byId("last-result").hidden = lastPeriod === 0;
    if (lastPeriod === 0) return;
    const earned = view.points[lastPeriod - 1];
    setText(byId("last-price-label"), text("last-price", { period: lastPeriod }));
    setText(byId("last-price"), price(view.prices[lastPeriod - 1]));
    setText(byId("last-miss"), missText(view.last_miss));
    setText(byId("last-points"), text("points-gained", { points: points(earned ?? 0) }));
    byId("last-points").classList.toggle("good", earned >= 0.5);
  }

  newInPeriod(view) {
    if (view.prices.length === 0) return [spoken("opening-hint")];
    return [spoken("last-price-label", "last-price"), spoken("last-miss", "last-points")];
  }

  chartData(view) {
    const lines = [
      { label: text("price"), kind: "price", values: view.prices },
      { label: text("your-forecast"), kind: "group", colour: 1, values: view.forecasts },
    ];
    if (view.fill_ins.some((fillIn) => fillIn !== null)) {
      lines.push({ label: text("fill-in"), kind: "forecast", colour: 2, values: view.fill_ins });
    }
    return {
      periods: chartPeriods(view, view.periods + this.facts.horizon - 1),
      lines: [...lines, ...fundamentalLines(view)],
      marks: view.targets.slice(-1).map((period) => ({ period, label: "?" })),
      range: view.prices.length ? undefined : this.facts.opening_range,
    };
  }
}

function missText(miss) {
  if (miss === null) return text("miss-unknown");
  if (miss >= HALF_A_CENT) return text("miss-high", { miss: price(miss) });
  if (miss <= -HALF_A_CENT) return text("miss-low", { miss: price(-miss) });
  return text("miss-none");
}
