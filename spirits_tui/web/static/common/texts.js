// The pages' words and numbers, in the class's language. The words are those of texts.toml.

const MAX_VALUES_IN_TURN = 5;

let texts = {};
let pointDecimals = 0;
let locale = "en";
const numberFormats = new Map();

/** Take the class's texts, and put them into every element that names one. */
export function useTexts(welcome) {
  texts = welcome.texts;
  pointDecimals = welcome.facts.point_decimals;
  try {
    [locale = "en"] = Intl.getCanonicalLocales(text("language").replace("_", "-"));
  } catch {
    // A language that the browser cannot read only leaves the numbers in English.
  }
  document.documentElement.lang = locale;
  document.documentElement.dir = text("direction");
  document.title = text("title");
  putTexts(document);
}

/** Fill in the elements under `root` that have `data-text`, or `data-label` for a screen reader. */
export function putTexts(root) {
  for (const node of root.querySelectorAll("[data-text]")) {
    node.textContent = text(node.dataset.text);
  }
  for (const node of root.querySelectorAll("[data-label]")) {
    node.setAttribute("aria-label", text(node.dataset.label));
  }
}

/** Return the text with this key, with each {name} in it replaced by that one of `values`. */
export function text(key, values = {}) {
  if (!(key in texts)) {
    console.error(`There is no text called "${key}".`);
    return key;
  }
  return texts[key].replace(/\{(\w+)\}/g, (placeholder, name) => values[name] ?? placeholder);
}

/** Return what to tell someone about a request that failed, whether it was refused or lost. */
export function failureText(failure) {
  if (!failure.code) return text("offline");
  return text(`refusal-${failure.code}`, { message: failure.message });
}

/** Return the last part of the keys for a kind of rule, such as `trend-follower`. */
export function ruleKey(kind) {
  return kind.replaceAll(" ", "-");
}

function formatted(value, options) {
  // A format is slow to make, and a history has hundreds of numbers.
  const name = JSON.stringify(options);
  if (!numberFormats.has(name)) numberFormats.set(name, new Intl.NumberFormat(locale, options));
  return numberFormats.get(name).format(value);
}

/** Write a price to the cent. It has no mark between thousands, which could pass for a decimal. */
export function price(value) {
  return formatted(value, {
    minimumFractionDigits: 2,
    maximumFractionDigits: 2,
    useGrouping: false,
  });
}

/** Write a number with no trailing zeros. By default it keeps every decimal that one could type. */
export function number(value, mostDecimals = 12) {
  return formatted(value, { maximumFractionDigits: mostDecimals, useGrouping: false });
}

/** Write the values that a series takes in turn, as "60", "60 → 80" or "90 → 84 → … → 6". */
export function valuesInTurn(series) {
  const changes = series.filter((value, index) => value !== series[index - 1]);
  const written = changes.map((value) => number(value, 2));
  if (written.length > MAX_VALUES_IN_TURN) written.splice(2, written.length - 3, "…");
  return written.join(" → ");
}

/** Write the least and the greatest of some whole numbers, as "12–15" or just "12". */
export function extentOf(values) {
  const [least, greatest] = [Math.min(...values), Math.max(...values)];
  return least === greatest ? String(least) : `${least}–${greatest}`;
}

/** Write points. A trader's are wealth, and are written as money is. */
export function points(value) {
  if (pointDecimals > 0) return price(value);
  return formatted(value, { maximumFractionDigits: 0 });
}

export function orderText({ side, quantity, limit }) {
  return text(`order-${side}`, { quantity, limit: price(limit) });
}

export function ordersText(orders) {
  return orders.map(orderText).join("; ") || text("orders-none");
}

/** Say what a seat answered in the period from which it is quoted. */
export function wordsCaption({ period, forecast, orders }) {
  const shownForecast = forecast === null ? "–" : price(forecast);
  return text("words-caption", { period, forecast: shownForecast, orders: ordersText(orders) });
}

/** Return the periods whose price is only a quote, since nothing traded at it. */
export function quotePeriods({ prices, volumes }) {
  const periods = volumes.map((_, index) => index + 1);
  return periods.filter((period) => volumes[period - 1] === 0 && prices[period - 1] !== null);
}

export function percent(share, options = {}) {
  return formatted(share, { style: "percent", maximumFractionDigits: 0, ...options });
}

/** Write an amount of money. The currency is a code such as EUR, or else any word or sign. */
export function money(amount, currency) {
  if (/^[A-Z]{3}$/.test(currency)) return formatted(amount, { style: "currency", currency });
  return `${price(amount)} ${currency}`.trim();
}

/** Write a number of seconds as a clock does, such as 1:05. */
export function clock(seconds) {
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}
