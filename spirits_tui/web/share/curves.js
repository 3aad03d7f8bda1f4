/* Draws one period's demand and supply as two staircases. trading.py says what the data hold. */

const SharedCurves = (() => {
  const { element } = SharedElements;
  const MARGIN = { top: 8, right: 10, bottom: 22 };
  const CHARACTER_WIDTH = 7.5;

  function shape(tag, attributes, text = "") {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return node;
  }

  /** Return about `count` round values from `low` to `high`, at least `leastStep` apart. */
  function ticks(low, high, count, leastStep) {
    const roughStep = Math.max((high - low) / count, leastStep);
    const power = 10 ** Math.floor(Math.log10(roughStep));
    const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= roughStep);
    const values = [];
    for (let index = Math.ceil(low / step); index * step <= high; index += 1) {
      values.push(Number((index * step).toFixed(2)));
    }
    return values;
  }

  /** Return the path of a curve, which after its last order goes straight to `beyond`. */
  function staircase(steps, x, y, beyond) {
    if (steps.length === 0) return "";
    const moves = steps.map(([limit, shares]) => `V${y(limit)}H${x(shares)}`);
    return `M${x(0)},${y(steps[0][0])}${moves.join("")}V${y(beyond)}`;
  }

  function drawing({ demand, supply, price, volume, fundamental, view }, width, height) {
    const [shares, low, high] = view;
    const mostShares = shares * 1.08;
    const prices = ticks(low, high, height / 35, 0.01);
    const left = 10 + CHARACTER_WIDTH * Math.max(...prices.map((tick) => String(tick).length), 1);
    const right = width - MARGIN.right;
    const bottom = height - MARGIN.bottom;
    // What lies out of view is drawn just outside the plot, which clips it.
    const x = (count) => left + (right - left) * Math.min(count / mostShares, 1.1);
    const y = (limit) => bottom - (bottom - MARGIN.top) * Math.min((limit - low) / (high - low), 1.1);
    const across = (value, name) => shape("path", { class: name, d: `M${left},${y(value)}H${right}` });

    const axes = [];
    for (const tick of prices) {
      const label = shape("text", { class: "price-tick", x: left - 6, y: y(tick) }, String(tick));
      axes.push(across(tick, "grid"), label);
    }
    for (const tick of ticks(0, mostShares, width / 60, 1)) {
      axes.push(shape("text", { class: "share-tick", x: x(tick), y: height - 4 }, String(tick)));
    }

    const box = { x: left, y: MARGIN.top, width: right - left, height: bottom - MARGIN.top };
    const plot = shape("svg", { ...box, viewBox: Object.values(box).join(" ") });
    plot.append(
      across(fundamental, "fundamental"),
      shape("path", { class: "buy", d: staircase(demand, x, y, low) }),
      shape("path", { class: "sell", d: staircase(supply, x, y, high) }),
    );
    const dot = { class: volume ? "cleared" : "quoted-at", cx: x(volume), cy: y(price), r: 4.5 };
    return [...axes, plot, shape("circle", dot)];
  }

  function legendItems({ demand, supply, price, volume }) {
    const item = (className, words) =>
      element("li", {}, element("span", { className: `chart-swatch ${className}` }), words);
    const result = volume
      ? `● ${volume} traded at ${price.toFixed(2)}`
      : `○ Quote ${price.toFixed(2)}: no trade`;
    return [
      item("buy", demand.length ? "Demand" : "No bids"),
      item("sell", supply.length ? "Supply" : "No asks"),
      item("fundamental", "Fundamental"),
      element("li", {}, result),
    ];
  }

  /** Add the drawing to an element. `update` takes a period's curves and their description. */
  function create(parent) {
    const legend = element("ul", { className: "chart-legend small" });
    const picture = shape("svg", { role: "img" });
    const axes = "Shares across, and the price of a share upwards.";
    parent.append(legend, picture, element("p", { className: "muted small" }, axes));

    let shown = null;
    const draw = () => {
      const { width, height } = picture.getBoundingClientRect();
      if (shown && width) picture.replaceChildren(...drawing(shown, width, height));
    };
    new ResizeObserver(draw).observe(parent);
    return {
      update(curves, description) {
        shown = curves;
        legend.replaceChildren(...legendItems(curves));
        picture.setAttribute("aria-label", description);
        draw();
      },
    };
  }

  return { create };
})();
