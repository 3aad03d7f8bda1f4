// What a person takes away: their points and payment, and their own part of the debrief.

import { byId, element, fill, setText } from "../common/dom.js";
import {
  money,
  number,
  percent,
  points,
  price,
  ruleKey,
  text,
  valuesInTurn,
  wordsCaption,
} from "../common/texts.js";

const SMALLEST_SHOWN_WEIGHT = 0.005;

export function drawCompletion(view) {
  const { completion } = view;
  byId("completion").hidden = !completion;
  if (!completion) return;
  setText(byId("final-points"), points(completion.points));
  byId("payment-figure").hidden = completion.payment === null;
  setText(byId("payment"), money(completion.payment ?? 0, completion.currency));

  const hasLink = /^https?:\/\//i.test(completion.url ?? "");
  byId("completion-link").hidden = !hasLink;
  if (hasLink) byId("completion-link").href = completion.url;
  byId("finished-wait").hidden = hasLink || view.debrief !== null;
}

/** Draw what the host has revealed, with the latest on top. `resultCards` is the game's own. */
export function drawDebrief(view, resultCards) {
  fill(byId("debrief"), view.debrief, (debrief) => {
    if (!debrief) return [];
    return [
      ...(debrief.stage === "results" ? resultCards(debrief) : []),
      debrief.seats ? seatsCard(debrief) : null,
      fundamentalCard(debrief.fundamentals),
    ];
  });
  const { rank = null, ranked = null } = view.debrief ?? {};
  byId("rank-figure").hidden = rank === null;
  setText(byId("rank"), text("debrief-rank-of", { rank, ranked }));
}

export function card(heading, ...contents) {
  return element("section", "card", element("h2", "", heading), ...contents);
}

function fundamentalCard(fundamentals) {
  return card(
    text("fundamental"),
    element("p", "figure good", valuesInTurn(fundamentals)),
    element("p", "muted", text("fundamental-meaning")),
  );
}

export function ruleCards({ rule }) {
  return [ruleCard(rule), rule?.resembles ? resemblanceCard(rule.resembles) : null];
}

function ruleCard(rule) {
  if (!rule) return card(text("debrief-rule"), element("p", "", text("debrief-no-rule")));
  const kind = ruleKey(rule.kind);
  const change = number(Math.abs(10 * rule.trend), 0);
  const hasFit = rule.r_squared !== null && rule.r_squared > 0;
  return card(
    text("debrief-rule"),
    element("p", "figure", text(`rule-${kind}`)),
    element("p", "", text(`habit-${kind}`, { change })),
    element("h3", "", text("debrief-formula")),
    element("ul", "formula", ...formulaTerms(rule)),
    hasFit ? element("p", "muted", text("debrief-fit", { share: percent(rule.r_squared) })) : null,
  );
}

function formulaTerms(rule) {
  const terms = [
    [rule.price_weight, text("term-price")],
    [rule.own_weight, text("term-own")],
    [rule.fundamental_weight, text("term-fundamental")],
    [rule.trend, text("term-trend")],
  ].filter(([weight]) => Math.abs(weight) >= SMALLEST_SHOWN_WEIGHT);

  return terms.map(([weight, name], index) => {
    let sign = index === 0 ? "" : "+";
    if (weight < 0) sign = "−";
    return element("li", "", element("b", "", `${sign} ${price(Math.abs(weight))}`), ` × ${name}`);
  });
}

function resemblanceCard(model) {
  return card(
    text("debrief-resembles"),
    element("p", "figure foreign", model),
    element("p", "muted", text("debrief-resembles-how")),
  );
}

function seatsCard({ seats, seat: ownSeat }) {
  const rows = seats.map((seat) => {
    const isOwn = seat.seat === ownSeat;
    const kind = isOwn ? text("debrief-you") : text(`kind-${seat.kind}`);
    const title = seat.kind === "person" ? null : element("small", "foreign", seat.title);
    const summary = [
      element("span", "seat-number", String(seat.seat)),
      element("span", "seat-holder", kind, title),
      element("span", "seat-points", points(seat.points)),
    ];
    const row = element("li", isOwn ? "own" : "", element("div", "seat-line", ...summary));
    if (seat.words.length) row.append(wordsFold(seat.words));
    return row;
  });
  return card(text("debrief-seats"), element("ul", "seat-list", ...rows));
}

function wordsFold(words) {
  const quotes = words.map((quoted) => {
    const paragraph = element("p", "foreign", quoted.text);
    return element("blockquote", "", element("small", "", wordsCaption(quoted)), paragraph);
  });
  return element("details", "", element("summary", "", text("debrief-words")), ...quotes);
}
