/* The legend of chart.js, whose heading describes the data and the lines. */

"use strict";

const ChartLegend = (() => {
  const MAX_LEGEND_ITEMS = 14;
  const QUOTE_SIGN = "○";

  /** Round as Python does, which sends an exact half to the even digit: 62.125 gives 62.12. */
  function twoDecimals(value) {
    const isHalfAboveEven = value % 0.5 === 0.125;
    return (isHalfAboveEven ? value - 0.001 : value).toFixed(2);
  }

  /** Return an item for each line, with its value in `period` if one is given. */
  function itemsFor(data, lines, period, periodLabel) {
    const items = [];
    if (period) items.push(legendItem(periodLabel, String(period)));
    const listed = lines.filter((line) => line.legend !== false);
    for (const line of listed.slice(0, MAX_LEGEND_ITEMS)) {
      const value = period ? line.values[period - 1] : null;
      let text = Number.isFinite(value) ? twoDecimals(value) : "";
      if (text && line.quotes?.includes(period)) text += ` ${QUOTE_SIGN}`;
      const item = legendItem(line.label, text);
      item.prepend(swatch(line));
      items.push(item);
    }
    if (listed.length > MAX_LEGEND_ITEMS) {
      items.push(legendItem(`+${listed.length - MAX_LEGEND_ITEMS}`, ""));
    }
    const volume = data.volume;
    if (volume) {
      const item = legendItem(volume.label ?? "Volume", String(volume.values[period - 1] ?? ""));
      item.prepend(barSwatch());
      items.push(item);
    }
    if (lines.some((line) => line.quotes?.length)) {
      items.push(legendItem(`${QUOTE_SIGN} ${data.quoteLabel ?? "Quote: no trade"}`, ""));
    }
    return items;
  }

  function legendItem(label, value) {
    const item = document.createElement("li");
    // <bdi> keeps a right-to-left label from changing places with its number.
    const name = document.createElement("bdi");
    name.textContent = label;
    const number = document.createElement("b");
    number.textContent = value;
    item.append(name, " ", number);
    return item;
  }

  function swatch(line) {
    const sample = document.createElement("span");
    sample.className = "chart-swatch";
    sample.style.color = `var(${line.colour})`;
    if (line.dash.length) sample.style.borderTopStyle = line.dash[0] > 2 ? "dashed" : "dotted";
    return sample;
  }

  function barSwatch() {
    const sample = swatch({ colour: "--faint", dash: [] });
    sample.style.width = "0.5em";
    sample.style.borderTopWidth = "0.8em";
    return sample;
  }

  return { itemsFor };
})();
