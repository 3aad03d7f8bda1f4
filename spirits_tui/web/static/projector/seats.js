// The slides that show who held each seat of a group, and what its models wrote.

import { byId, element, fill } from "../common/dom.js";
import { points, quotePeriods, text, wordsCaption } from "../common/texts.js";
import { fundamentalLines, volumeBars } from "./prices.js";

const LINES_ON_A_SLIDE = 13;
const CHARACTERS_IN_A_LINE = 48;
const LINES_OF_A_CAPTION = 1.5;
const QUOTE_SIZES_REM = [1.25, 1.1, 1, 0.9, 0.8];
const MAX_ROOMY_SEATS = 8;

/** Return a group's slides: enough for all that its seats wrote, and one if they wrote nothing. */
export function seatSlides(view, group, chart) {
  const slides = group.seats.flatMap((seat) =>
    slidefuls(seat.words).map((quotes) => seatSlide(view, group, chart, seat.seat, quotes)),
  );
  return slides.length ? slides : [seatSlide(view, group, chart, null, [])];
}

/** Split a seat's quotes into runs that each fit on one slide. */
function slidefuls(words) {
  const runs = [];
  let linesLeft = 0;
  for (const quoted of words) {
    const lines = Math.ceil(quoted.text.length / CHARACTERS_IN_A_LINE) + LINES_OF_A_CAPTION;
    if (lines > linesLeft) {
      runs.push([]);
      linesLeft = LINES_ON_A_SLIDE;
    }
    runs[runs.length - 1].push(quoted);
    linesLeft -= lines;
  }
  return runs;
}

function seatSlide(view, group, chart, speaker, quotes) {
  return {
    tab: "seats",
    group: group.number,
    headline: text("projector-seats", { group: group.number }),
    draw() {
      const cards = byId("seat-cards");
      cards.classList.toggle("crowded", group.seats.length > MAX_ROOMY_SEATS);
      fill(cards, [group.seats, speaker], () => group.seats.map((seat) => seatCard(seat, speaker)));
      byId("quotes").hidden = quotes.length === 0;
      fill(byId("quotes"), [quotes, speaker], () => quotes.map((words) => quote(words, speaker)));
      shrinkToFit(byId("quotes"));
      const untraded = quotePeriods(group);
      chart.update({
        periods: view.periods,
        lines: [
          { label: text("price"), kind: "price", values: group.prices, quotes: untraded },
          ...fundamentalLines(view),
        ],
        volume: volumeBars(group),
        marks: quotes.map(({ period }) => ({ period, label: String(period) })),
      });
    },
  };
}

/** Make the type smaller if the quotes are wider than was reckoned, as Chinese ones are. */
function shrinkToFit(container) {
  for (const size of QUOTE_SIZES_REM) {
    container.style.fontSize = `${size}rem`;
    if (container.scrollHeight <= container.clientHeight) return;
  }
}

function seatCard(seat, speaker) {
  const card = element(
    "li",
    seat.kind === "person" ? "card" : "card machine",
    element("span", "seat-number", String(seat.seat)),
    element("b", "", text(`kind-${seat.kind}`)),
    element("span", "title foreign", seat.kind === "person" ? "" : seat.title),
    element("span", "points muted", text("points-count", { points: points(seat.points) })),
  );
  card.classList.toggle("speaking", seat.seat === speaker);
  return card;
}

function quote(words, speaker) {
  const caption = wordsCaption(words);
  return element(
    "blockquote",
    "",
    element("small", "", element("b", "", text("seat", { seat: speaker })), ` ${caption}`),
    element("p", "foreign", words.text),
  );
}
