// What the projector shows of each game's markets: the columns that compare them, and a note.

import { extentOf, number, percent, text } from "../common/texts.js";

function signed(share) {
  return percent(share, { signDisplay: "exceptZero", useGrouping: false });
}

/** `ranking` is the measure that orders the rows and draws their bars. */
export const COMPARISONS = {
  forecasting: {
    ranking: "rd",
    tablesOnASlide: 2,
    columns: () => [
      { heading: text("comparison-mean"), measure: "rd", write: signed },
      { heading: text("comparison-peak"), measure: "rdmax", write: signed },
      { heading: text("comparison-bubble"), measure: "bubble", write: percent },
    ],
    note: () => "",
  },
  trading: {
    ranking: "rad",
    tablesOnASlide: 1,
    columns: () => [
      { heading: text("comparison-gap"), measure: "rad", write: percent },
      { heading: text("comparison-mean"), measure: "rd", write: signed },
      { heading: text("comparison-peak"), measure: "rdmax", write: signed },
      { heading: text("comparison-turnover"), measure: "turnover", write: (x) => number(x, 2) },
    ],
    note: (groups) => text("comparison-trading", { periods: periodsPlayed(groups) }),
  },
};

export function periodsPlayed(groups) {
  return extentOf(groups.map((group) => group.prices.length).filter(Boolean));
}
