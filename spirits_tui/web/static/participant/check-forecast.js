// Turns what was typed into a forecast, asking the person wherever a slip is likely.

import { ask } from "../common/ask.js";
import { number, price, text } from "../common/texts.js";
import { readNumber } from "./read-number.js";

/** Return { forecast }, or { problem } with words to show. Both are missing if they withdrew it.

    `isLeftOver` says that they began to type it for an earlier period than `target`. */
export async function checkForecast(typed, target, view, isLeftOver) {
  const { readings, problem } = readNumber(typed);
  if (problem) return { problem: text(`number-${problem}`) };

  const forecast = readings.length === 1 ? readings[0] : await askWhich(typed, readings);
  if (forecast === null) return {};
  // Like a model, a person learns of the cap only by sending a forecast above it.
  if (view.cap && forecast > view.cap) {
    return { problem: text("over-cap", { cap: number(view.cap) }) };
  }

  const doubts = [farOffQuestion(forecast, view)];
  if (isLeftOver) {
    doubts.push(text("ask-new-period", { forecast: number(forecast), period: target }));
  }
  for (const doubt of doubts.filter(Boolean)) {
    const yes = { label: text("ask-yes", { forecast: number(forecast) }), value: true };
    if (!(await ask(doubt, [yes], text("ask-change")))) return {};
  }
  return { forecast };
}

function askWhich(typed, [small, large]) {
  // The small reading looks just like what was typed, so it is also given rounded.
  const smallLabel = Number.isInteger(small)
    ? number(small)
    : text("ask-reading-small", { forecast: number(small), rounded: number(small, 0) });
  const choices = [
    { label: smallLabel, value: small },
    { label: number(large), value: large },
  ];
  return ask(text("ask-which", { typed: typed.trim() }), choices, text("ask-change"));
}

/** Return the question to ask about a forecast outside the usual range, or else null. */
function farOffQuestion(forecast, view) {
  if (view.usual_range === null) return null;
  const [lowestUsual, highestUsual] = view.usual_range;
  if (forecast >= lowestUsual && forecast <= highestUsual) return null;
  if (view.prices.length === 0) return text("ask-far-from-opening", { forecast: number(forecast) });
  return text("ask-far-from-price", {
    forecast: number(forecast),
    price: price(view.prices[view.prices.length - 1]),
  });
}
