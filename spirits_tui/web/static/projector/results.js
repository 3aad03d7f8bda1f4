// The slides of the results: the leaderboard, and the class beside the paper's people and models.

import { byId, element, fill, tableRow } from "../common/dom.js";
import { extentOf, percent, points, ruleKey, text } from "../common/texts.js";

const LEADERS_ON_A_SLIDE = 10;
const MAX_LEADERBOARD_SLIDES = 3;
const ROWS_IN_A_COLUMN = 9;

export function leaderboardSlides(leaderboard) {
  const shown = leaderboard.slice(0, LEADERS_ON_A_SLIDE * MAX_LEADERBOARD_SLIDES);
  const mostPoints = Math.max(1, ...shown.map((standing) => standing.points));
  return inChunks(shown, LEADERS_ON_A_SLIDE).map((standings) => ({
    tab: "leaderboard",
    headline: text("slide-leaderboard"),
    draw() {
      fill(byId("leaderboard"), standings, () => {
        const rows = standings.map((standing) => standingRow(standing, mostPoints));
        return [element("table", "", element("tbody", "", ...rows))];
      });
    },
  }));
}

function standingRow(standing, mostPoints) {
  const isPerson = standing.kind === "person";
  const kind = isPerson ? null : element("span", "tag", text(`kind-${standing.kind}`));
  const row = tableRow("td", [
    String(standing.rank),
    element("div", "name", element("bdi", "", standing.name), kind),
    text("group", { group: standing.group }),
    standing.rule_kind ? text(`rule-${ruleKey(standing.rule_kind)}`) : "",
    bar(standing.points / mostPoints),
    points(standing.points),
  ]);
  row.classList.toggle("machine", !isPerson);
  return row;
}

/** Return a slide of the class among the paper's rows, and then slides of it among its groups. */
export function comparisonSlides(comparison, groups) {
  const byDeviation = [...comparison].sort((first, second) => (second.rd ?? -1) - (first.rd ?? -1));
  const withPaper = byDeviation.filter((row) => row.source !== "group");
  const withGroups = byDeviation.filter((row) => !row.source.startsWith("paper"));
  const hasPaper = withPaper.length > 1;

  const slides = [];
  if (hasPaper) slides.push(comparisonSlide(withPaper, withPaper, sourceNote(groups)));
  if (!hasPaper || withGroups.length > 1) {
    for (const rows of inChunks(withGroups, 2 * ROWS_IN_A_COLUMN)) {
      slides.push(comparisonSlide(rows, withGroups, null));
    }
  }
  return slides;
}

/** The longest bar is that of the largest of `rowsOnOneScale`, which may be on another slide. */
function comparisonSlide(rows, rowsOnOneScale, note) {
  const largest = Math.max(0.01, ...rowsOnOneScale.map((row) => Math.abs(row.rd ?? 0)));
  const columnLength = rows.length > ROWS_IN_A_COLUMN ? Math.ceil(rows.length / 2) : rows.length;
  return {
    tab: "comparison",
    headline: text("comparison-title"),
    draw() {
      fill(byId("comparison"), rows, () => {
        const tables = inChunks(rows, columnLength).map((part) => comparisonTable(part, largest));
        return [element("div", "columns", ...tables), note];
      });
    },
  };
}

/** Say where the paper's rows are from. A shorter market had less time for a bubble. */
function sourceNote(groups) {
  const lengths = groups.map((group) => group.prices.length).filter(Boolean);
  return element("p", "muted", text("comparison-paper", { periods: extentOf(lengths) }));
}

function comparisonTable(rows, largest) {
  const header = tableRow("th", [
    "",
    text("comparison-mean"),
    text("comparison-peak"),
    text("comparison-bubble"),
  ]);
  const body = rows.map((row) => comparisonRow(row, largest));
  return element("table", "", element("thead", "", header), element("tbody", "", ...body));
}

function comparisonRow(row, largest) {
  const signed = (share) =>
    share === null ? "–" : percent(share, { signDisplay: "exceptZero", useGrouping: false });
  const line = tableRow("td", [
    element("div", "name", element("bdi", "", rowName(row))),
    signed(row.rd),
    signed(row.rdmax),
    row.bubble === null ? "–" : percent(row.bubble),
  ]);
  line.dataset.source = row.source;
  line.style.setProperty("--share", `${(100 * Math.abs(row.rd ?? 0)) / largest}%`);
  return line;
}

function rowName({ source, name }) {
  if (source === "class") return text("comparison-class");
  if (source === "paper-people") return text("comparison-people");
  const groupNumber = source === "group" && name.match(/\d+/);
  return groupNumber ? text("group", { group: groupNumber[0] }) : name;
}

function bar(share) {
  const node = element("div", "bar");
  node.style.width = `${100 * share}%`;
  return node;
}

function inChunks(items, size) {
  const chunks = [];
  for (let first = 0; first < items.length; first += size) {
    chunks.push(items.slice(first, first + size));
  }
  return chunks;
}
