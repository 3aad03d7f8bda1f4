// What the desk has in every game: the period, the time left, fresh news and the chart.

import { Countdown } from "../common/countdown.js";
import { byId, setText } from "../common/dom.js";
import { clock, text } from "../common/texts.js";
import { announce } from "./announce.js";

const HURRY_SECONDS = 10;
const CHART_PERIOD_STEP = 10;

/** A game's desk extends this with drawLastResult(view), chartData(view) and newInPeriod(view). */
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
  }

  update(view) {
    this.view = view;
    const period = Math.min(view.period, view.periods);
    setText(byId("period"), text("period-of", { period, periods: view.periods }));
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

  drawFreshNews(view) {
    const fresh = view.news.filter((item) => item.period === view.period);
    byId("fresh-news").hidden = fresh.length === 0;
    setText(byId("fresh-news-text"), fresh.map((item) => item.text).join(" "));
  }

  /** Tell a screen reader, in one go, all that is new in a period. */
  announcePeriod(view) {
    const sentences = this.newInPeriod(view);
    if (!byId("fresh-news").hidden) sentences.push(spoken("fresh-news-label", "fresh-news-text"));
    sentences.push(text("forecast-label", { period: view.targets[0] }));
    announce(sentences.map((sentence) => sentence.replace(/\.$/, "")).join(". "));
  }
}

/** Return the words of these elements, as one sentence for a screen reader. */
export function spoken(...ids) {
  return ids.map((id) => byId(id).textContent).join(": ");
}

/** Return how many periods the chart shows. It grows in steps, so that it seldom shifts. */
export function chartPeriods(view, most) {
  return Math.min(CHART_PERIOD_STEP * Math.ceil((view.period + 1) / CHART_PERIOD_STEP), most);
}

/** Return the fundamental as a line of the chart, or no line until the host has revealed it. */
export function fundamentalLines({ debrief }) {
  if (!debrief) return [];
  return [{ label: text("fundamental"), kind: "fundamental", values: debrief.fundamentals }];
}
