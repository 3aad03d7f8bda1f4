// Reads typed orders, and says why the market would refuse them. Nothing is trimmed or guessed.
//
// It agrees with market/games/trading/orders.py, by which the server checks them again.

import { orderText, price, text } from "../common/texts.js";
import { readNumber } from "./read-number.js";

const FAR_FACTOR = 2;

function cents(amount) {
  return Math.round(amount * 100);
}

/** Return { value }, or { problem } with words to show. */
function onlyReading(typed) {
  const { readings, problem } = readNumber(typed);
  if (problem === "missing") return { problem: text("order-incomplete") };
  if (problem === "negative") return { value: -1 };
  if (problem) return { problem: text(`number-${problem}`) };
  if (readings.length > 1) return { problem: text("order-ambiguous", { typed: typed.trim() }) };
  return { value: readings[0] };
}

export function readQuantity(typed) {
  const read = onlyReading(typed);
  if (read.problem || (Number.isInteger(read.value) && read.value >= 1)) return read;
  return { problem: text("order-quantity-bad") };
}

export function readLimit(typed, facts) {
  const read = onlyReading(typed);
  if (read.problem) return read;
  const limit = read.value;
  if (limit >= 0.01 && limit <= facts.max_limit && cents(limit) / 100 === limit) return read;
  return { problem: text("order-limit-bad", { most: facts.max_limit }) };
}

/** Return the most cash and shares that the orders could take. */
export function commitment(orders) {
  let costInCents = 0;
  let offered = 0;
  for (const { side, quantity, limit } of orders) {
    if (side === "buy") costInCents += quantity * cents(limit);
    else offered += quantity;
  }
  return { cost: costInCents / 100, offered };
}

/** Return why someone with this holding cannot send these orders, or "" if they can. */
export function problemWith(orders, { cash, shares }) {
  const { cost, offered } = commitment(orders);
  if (cents(cost) > cents(cash)) {
    return text("orders-too-dear", { cost: price(cost), cash: price(cash) });
  }
  if (offered > shares) return text("orders-too-many-shares", { offered, shares });

  const limitsOf = (side) =>
    orders.filter((order) => order.side === side).map(({ limit }) => limit);
  const bid = Math.max(...limitsOf("buy"));
  const ask = Math.min(...limitsOf("sell"));
  return bid >= ask ? text("orders-cross", { bid: price(bid), ask: price(ask) }) : "";
}

/** Return a question for each order that a slip of the decimal mark may have made costly. */
export function doubtsAbout(orders, forecast) {
  const isCostly = ({ side, limit }) =>
    side === "buy" ? limit > forecast * FAR_FACTOR : limit < forecast / FAR_FACTOR;
  return orders
    .filter(isCostly)
    .map((order) => text("ask-far-limit", { order: orderText(order), forecast: price(forecast) }));
}
