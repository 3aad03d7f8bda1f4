// The slide of every group's price: one chart, and beside it each group's latest price.

import { byId, element, fill } from "../common/dom.js";
import { extentOf, number, price, quotePeriods, text, valuesInTurn } from "../common/texts.js";

// The list of groups gets denser in steps. Each is the most groups that the layout can hold.
const MAX_IN_ROOMY_LIST = 5;
const MAX_IN_ONE_COLUMN = 10;
const MAX_IN_TWO_COLUMNS = 20;

// The seats' colours, without the green that marks the fundamental.
const GROUP_COLOURS = [1, 2, 4, 5, 6, 7, 8, 10, 11, 12, 9];

export function pricesSlide(view, facts, chart) {
  const groups = view.groups.filter((group) => group.status !== "filling" || group.prices.length);
  return {
    tab: "prices",
    ...heading(view, groups, facts),
    draw() {
      chart.update({
        periods: view.periods,
        lines: [
          ...groups.map((group) => groupLine(group, groups.length)),
          ...fundamentalLines(view),
        ],
        volume: groups.length === 1 ? volumeBars(groups[0]) : undefined,
        range: groups.some((group) => group.prices.length) ? undefined : facts.opening_range,
      });
      drawList(groups);
      const wantsLatecomers = view.phase === "playing" && view.joined < view.places;
      byId("late-qr").hidden = !wantsLatecomers || groups.length > MAX_IN_TWO_COLUMNS;
    },
  };
}

/** Return the fundamental as a line of the chart, or no line while it is hidden. */
export function fundamentalLines(view) {
  if (!view.fundamentals) return [];
  return [{ label: text("fundamental"), kind: "fundamental", values: view.fundamentals }];
}

/** Return a group's volumes for the chart, in a game that has them. */
export function volumeBars({ volumes }) {
  return volumes.length ? { label: text("volume"), values: volumes } : undefined;
}

function heading(view, groups, facts) {
  if (view.fundamentals) return fundamentalHeading(view.fundamentals, facts);
  const hasQuotes = groups.some((group) => quotePeriods(group).length > 0);
  const subline = hasQuotes ? text("projector-quotes") : "";
  if (view.phase === "finished") return { headline: text("projector-closed"), subline };
  const periods = groups.map((group) => Math.min(group.period, view.periods));
  const period = extentOf(periods);
  return { headline: text("period-of", { period, periods: view.periods }), subline };
}

function fundamentalHeading(fundamentals, facts) {
  let fundamental = valuesInTurn(fundamentals);
  if (new Set(fundamentals).size === 1 && facts.dividend) {
    const sum = `${number(facts.dividend)} ÷ ${number(facts.interest_percent, 6)}%`;
    fundamental = `${sum} = ${fundamental}`;
  }
  return {
    headline: text("projector-fundamental", { fundamental }),
    subline: text("fundamental-meaning"),
    hasFundamentalKey: true,
  };
}

function groupLine(group, groupCount) {
  return {
    label: text("group", { group: group.number }),
    // Dozens of thick lines would hide each other.
    kind: groupCount > MAX_IN_ONE_COLUMN ? "forecast" : "group",
    colour: colourOf(group.number),
    values: group.prices,
    quotes: quotePeriods(group),
  };
}

function colourOf(groupNumber) {
  return GROUP_COLOURS[(groupNumber - 1) % GROUP_COLOURS.length];
}

function densityOf(groupCount) {
  if (groupCount <= MAX_IN_ROOMY_LIST) return "roomy";
  if (groupCount <= MAX_IN_ONE_COLUMN) return "one-column";
  return groupCount <= MAX_IN_TWO_COLUMNS ? "two-columns" : "four-columns";
}

function drawList(groups) {
  const list = byId("group-prices");
  const density = densityOf(groups.length);
  list.dataset.density = density;
  const latest = groups.map((group) => ({
    group: group.number,
    lastPrice: group.prices.at(-1) ?? null,
    isQuote: group.volumes.at(-1) === 0,
  }));
  fill(list, latest, () => latest.map((item) => listItem(item, density)));
}

function listItem({ group, lastPrice, isQuote }, density) {
  const isDense = density.endsWith("columns");
  const name = element("span", "group-name", isDense ? String(group) : text("group", { group }));
  let shownPrice = "–";
  if (lastPrice !== null) shownPrice = isDense ? number(lastPrice, 0) : price(lastPrice);
  if (lastPrice !== null && isQuote) shownPrice = `○ ${shownPrice}`;
  const item = element("li", "", name, element("b", "", shownPrice));
  item.style.setProperty("--colour", `var(${SpiritsChart.seatColour(colourOf(group))})`);
  return item;
}
