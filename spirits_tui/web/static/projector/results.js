// The slides of the results: the leaderboard, and the class beside the paper's people and models.

import { byId, element, fill, tableRow } from "../common/dom.js";
import { points, price, ruleKey, text } from "../common/texts.js";
import { COMPARISONS, periodsPlayed } from "./games.js";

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
    remarkOn(standing),
    bar(standing.points / mostPoints),
    points(standing.points),
  ]);
  row.classList.toggle("machine", !isPerson);
  return row;
}

function remarkOn({ rule_kind: ruleKind, gain }) {
  if (ruleKind) return text(`rule-${ruleKey(ruleKind)}`);
  if (gain === null) return "";
  return text("leaderboard-gain", { gain: `${gain > 0 ? "+" : ""}${price(gain)}` });
}

/** Return a slide of the class among the paper's rows, and then slides of it among its groups. */
export function comparisonSlides({ game, comparison, groups }) {
  if (!comparison) return [];
  const look = COMPARISONS[game];
  const size = (row) => row[look.ranking] ?? -1;
  const byDeviation = [...comparison].sort((first, second) => size(second) - size(first));
  const withPaper = byDeviation.filter((row) => row.source !== "group");
  const withGroups = byDeviation.filter((row) => !row.source.startsWith("paper"));
  const hasPaper = withPaper.length > 1;

  const slides = [];
  if (hasPaper) {
    // A shorter market than the paper's had less time for a bubble.
    const source = text("comparison-paper", { periods: periodsPlayed(groups) });
    slides.push(comparisonSlide(look, withPaper, withPaper, source));
  }
  if (!hasPaper || withGroups.length > 1) {
    for (const rows of inChunks(withGroups, look.tablesOnASlide * ROWS_IN_A_COLUMN)) {
      slides.push(comparisonSlide(look, rows, withGroups, look.note(groups)));
    }
  }
  return slides;
}

/** The longest bar is that of the largest of `rowsOnOneScale`, which may be on another slide. */
function comparisonSlide(look, rows, rowsOnOneScale, note) {
  const largest = Math.max(0.01, ...rowsOnOneScale.map((row) => Math.abs(row[look.ranking] ?? 0)));
  const columnLength = rows.length > ROWS_IN_A_COLUMN ? Math.ceil(rows.length / 2) : rows.length;
  return {
    tab: "comparison",
    headline: text("comparison-title"),
    draw() {
      fill(byId("comparison"), rows, () => {
        const parts = inChunks(rows, columnLength);
        const tables = parts.map((part) => comparisonTable(look, part, largest));
        return [element("div", "columns", ...tables), note ? element("p", "muted", note) : null];
      });
    },
  };
}

function comparisonTable(look, rows, largest) {
  const header = tableRow("th", ["", ...look.columns().map((column) => column.heading)]);
  const body = rows.map((row) => comparisonRow(look, row, largest));
  return element("table", "", element("thead", "", header), element("tbody", "", ...body));
}

function comparisonRow(look, row, largest) {
  const cells = look
    .columns()
    .map(({ measure, write }) => (row[measure] === null ? "–" : write(row[measure])));
  const line = tableRow("td", [element("div", "name", element("bdi", "", rowName(row))), ...cells]);
  line.dataset.source = row.source;
  line.style.setProperty("--share", `${(100 * Math.abs(row[look.ranking] ?? 0)) / largest}%`);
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
