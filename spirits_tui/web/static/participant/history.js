// The news and the table of periods, newest first.

import { byId, element, fill, tableRow } from "../common/dom.js";
import { points, price, text } from "../common/texts.js";

export function drawNews(view) {
  byId("news").hidden = view.news.length === 0;
  fill(byId("news-list"), view.news, (news) => news.map(newsItem).reverse());
}

export function drawForecasts(view) {
  const periodCount = Math.max(view.prices.length, view.forecasts.length);
  const periods = Array.from({ length: periodCount }, (_, index) => ({
    period: index + 1,
    marketPrice: view.prices[index] ?? null,
    forecast: view.forecasts[index] ?? null,
    fillIn: view.fill_ins[index] ?? null,
    earned: view.points[index] ?? null,
  }));
  byId("history").hidden = periodCount === 0;
  fill(byId("history-rows"), periods, () => periods.map(periodRow).reverse());
  byId("fill-in-meaning").hidden = periods.every(({ fillIn }) => fillIn === null);
}

function newsItem({ period, text: words }) {
  const heading = element("b", "", text("news-in", { period }));
  return element("li", "card", heading, element("p", "foreign", words));
}

function periodRow({ period, marketPrice, forecast, fillIn, earned }) {
  let forecastCell = forecast === null ? "–" : price(forecast);
  if (fillIn !== null) {
    const tag = element("small", "tag warning", text("fill-in"));
    forecastCell = element("span", "muted", tag, " ", price(fillIn));
  }
  return tableRow("td", [
    String(period),
    marketPrice === null ? "?" : price(marketPrice),
    forecastCell,
    earned === null ? "–" : points(earned),
  ]);
}
