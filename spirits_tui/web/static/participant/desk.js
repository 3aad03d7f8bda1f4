// What a person forecasts from: the period, the time left, the last price and miss, and the chart.

import { Countdown } from "../common/countdown.js";
import { byId, setText } from "../common/dom.js";
import { clock, number, points, price, text } from "../common/texts.js";
import { announce } from "./announce.js";

const HURRY_SECONDS = 10;
const HALF_A_CENT = 0.005;
const CHART_PERIOD_STEP = 10;

export class Desk {
  constructor(facts) {
    this.facts = facts;
    this.view = null;
    this.announcedPeriod = null;
    this.countdown = new Countdown((seconds) => this.drawTime(seconds));
    this.chart = SpiritsChart.create(byId("chart"), {
      label: text("chart-label"),
      periodLabel: text("period"),
    });
    const [low, high] = facts.opening_range.map((end) => number(end));
    setText(byId("opening-hint"), text("opening-hint", { low, high }));
  }

  update(view) {
    this.view = view;
    const period = Math.min(view.period, view.periods);
    setText(byId("period"), text("period-of", { period, periods: view.periods }));
    setText(byId("total"), text("points-count", { points: points(view.total_points) }));
    byId("paused").hidden = !view.paused || view.status === "finished";
    this.countdown.set(view.due ? view.seconds_left : null, view.paused);
    this.drawLastResult(view);
    this.drawFreshNews(view);
    this.chart.update(this.chartData(view));

    if (view.due && view.period !== this.announcedPeriod) {
      this.announcedPeriod = view.period;
      this.announcePeriod(view);
    }
  }

  drawTime(seconds) {
    byId("time").hidden = seconds === null;
    byId("time-bar").hidden = seconds === null;
    for (const node of document.querySelectorAll(".clock")) {
      setText(node, seconds === null ? "" : clock(seconds));
    }
    const isShort = seconds !== null && seconds <= HURRY_SECONDS;
    document.body.classList.toggle("hurry", isShort);
    if (seconds === null) return;
    const share = Math.min(1, seconds / (this.facts.timeout * this.view.due));
    byId("time-bar").style.width = `${100 * share}%`;
    // The clock itself is silent to a screen reader, which hears this one warning.
    if (seconds === HURRY_SECONDS && this.facts.timeout > HURRY_SECONDS) {
      announce(text("time-short", { seconds }));
    }
  }

  drawLastResult(view) {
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

  drawFreshNews(view) {
    const fresh = view.news.filter((item) => item.period === view.period);
    byId("fresh-news").hidden = fresh.length === 0;
    setText(byId("fresh-news-text"), fresh.map((item) => item.text).join(" "));
  }

  /** Tell a screen reader, in one go, all that is new in a period. */
  announcePeriod(view) {
    const spoken = (...ids) => ids.map((id) => byId(id).textContent).join(": ");
    const sentences = view.prices.length
      ? [spoken("last-price-label", "last-price"), spoken("last-miss", "last-points")]
      : [spoken("opening-hint")];
    if (!byId("fresh-news").hidden) sentences.push(spoken("fresh-news-label", "fresh-news-text"));
    sentences.push(text("forecast-label", { period: view.targets[0] }));
    announce(sentences.join(". "));
  }

  chartData(view) {
    const lines = [
      { label: text("price"), kind: "price", values: view.prices },
      { label: text("your-forecast"), kind: "group", colour: 1, values: view.forecasts },
    ];
    if (view.fill_ins.some((fillIn) => fillIn !== null)) {
      lines.push({ label: text("fill-in"), kind: "forecast", colour: 2, values: view.fill_ins });
    }
    if (view.debrief) {
      const values = view.debrief.fundamentals;
      lines.push({ label: text("fundamental"), kind: "fundamental", values });
    }
    // The axis of time grows in steps, so that it does not shift in every period.
    const nextStep = CHART_PERIOD_STEP * Math.ceil((view.period + 1) / CHART_PERIOD_STEP);
    return {
      periods: Math.min(nextStep, view.periods + this.facts.horizon - 1),
      lines,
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
