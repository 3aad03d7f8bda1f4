/* The price chart of every page, drawn by uPlot.

   A page loads vendor/uPlot.min.css, theme.css, vendor/uPlot.iife.min.js, chart-legend.js,
   chart-overlays.js and then this file. They are classic scripts, since a shared run holds a copy.

     const chart = SpiritsChart.create(element, { label: "Prices", periodLabel: "Period" });
     chart.update({ periods: 50, lines: [{ label: "Price", kind: "price", values: [58, 61] }] });

   The options, all of which may be left out:
     label        what a screen reader calls the chart
     periodLabel  the word for a period in the legend
     legend       false for no legend
     onPick       a function that is given the period which the user clicks or taps

   The data:
     periods      how many periods the x axis shows
     lines        each has a `label`, a `kind` (a key of KINDS) and `values`, of which the first is
                  for period 1 and any may be null. `colour` may choose a seat's colour, from 1 up.
                  `legend: false` keeps a line out of the legend, and `faded: true` dims it.
                  `scaled: false` lets it leave the chart, so that it cannot flatten the others.
                  `quotes` may list the periods in which nothing traded. They get hollow dots.
     volume       optional: { label, values, highest }, bars of the shares traded, under the lines.
                  `highest` may give the value of a full bar, so that bars keep their size.
     quoteLabel   optional: the legend's words for a hollow dot
     cursor       optional: a period to mark, whose values the legend shows
     marks        optional: [{ period, label }], upright lines for things that happened
     log          optional: true for a logarithmic y axis
     range        optional: [lowest, highest], values that the y axis must include */

"use strict";

const SpiritsChart = (() => {
  const { VOLUME_STRIP, tickText, drawVolume, drawQuotes, drawMarks } = ChartOverlays;
  const SEAT_COLOURS = 12;
  const PERIOD_STEPS = [1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10000];

  // A kind with no colour takes the seats' colours in turn. A higher layer is drawn on top.
  const KINDS = {
    reference: { colour: "--faint", width: 2, dash: [2, 4], layer: 0 },
    fundamental: { colour: "--good", width: 1.5, dash: [7, 5], layer: 1 },
    threshold: { colour: "--bad", width: 1, dash: [7, 5], layer: 1 },
    forecast: { colour: null, width: 1.25, dash: [], layer: 2 },
    group: { colour: null, width: 2.25, dash: [], layer: 3 },
    price: { colour: "--price", width: 2.5, dash: [], layer: 4 },
  };

  /** Return the name of the CSS variable that holds a seat's colour. Colours repeat after 12. */
  function seatColour(number) {
    return `--seat-${((number - 1) % SEAT_COLOURS) + 1}`;
  }

  /** Give each line its kind's style and a colour. */
  function styledLines(lines) {
    const countByKind = {};
    return lines.map((line) => {
      const kind = KINDS[line.kind];
      if (!kind) throw new Error(`A chart has no kind of line called "${line.kind}".`);
      countByKind[line.kind] = (countByKind[line.kind] ?? 0) + 1;
      let colour = kind.colour ?? seatColour(countByKind[line.kind]);
      if (line.colour) colour = seatColour(line.colour);
      return { ...line, ...kind, colour };
    });
  }

  /** Return uPlot's table: the periods, then a column of the same length for each line. */
  function columnsOf(data, lines) {
    const length = Math.max(data.periods, ...lines.map((line) => line.values.length));
    const periods = Array.from({ length }, (_, index) => index + 1);
    const canDraw = (value) => Number.isFinite(value) && (value > 0 || !data.log);
    const columns = lines.map((line) =>
      periods.map((period) => (canDraw(line.values[period - 1]) ? line.values[period - 1] : null)),
    );
    return [periods, ...columns];
  }

  /** Return the ends of the y axis, given the least and greatest value. Both are null if empty. */
  function yRange(data, least, greatest) {
    const values = [least, greatest, ...(data.range ?? [])].filter(Number.isFinite);
    if (data.log) {
      const positive = values.filter((value) => value > 0);
      if (positive.length === 0) return [1, 100];
      return [Math.min(...positive) / 1.25, Math.max(...positive) * 1.25];
    }
    if (values.length === 0) return [0, 100];
    const low = Math.min(...values);
    const high = Math.max(...values);
    // The second and third terms keep a flat line from filling the chart with its rounding.
    const margin = Math.max((high - low) * 0.07, high * 0.02, 0.01);
    return [Math.max(0, low - margin), high + margin];
  }

  /** List the values that have no neighbour to be joined to, and so need a dot to be seen. */
  function lonePoints(plot, seriesIndex) {
    const values = plot.data[seriesIndex];
    const indices = [];
    values.forEach((value, index) => {
      if (value !== null && values[index - 1] == null && values[index + 1] == null) {
        indices.push(index);
      }
    });
    return indices.length ? indices : null;
  }

  class Chart {
    constructor(element, options) {
      this.element = element;
      this.options = options;
      this.data = null;
      this.lines = [];
      this.plot = null;
      this.layout = "";

      this.legend = document.createElement("ul");
      this.legend.className = "chart-legend";
      this.legend.hidden = options.legend === false;
      this.area = document.createElement("div");
      this.area.className = "chart-plot";
      this.area.setAttribute("role", "img");
      this.area.setAttribute("aria-label", options.label ?? "Chart of prices by period");
      element.classList.add("chart");
      element.append(this.legend, this.area);

      const redraw = () => this.draw();
      this.sizeObserver = new ResizeObserver(redraw);
      this.sizeObserver.observe(this.area);
      this.darkMode = matchMedia("screen and (prefers-color-scheme: dark)");
      this.darkMode.onchange = redraw;
    }

    update(data) {
      this.data = data;
      this.lines = styledLines(data.lines);
      this.showLegend(null);
      this.draw();
    }

    destroy() {
      this.sizeObserver.disconnect();
      this.darkMode.onchange = null;
      this.plot?.destroy();
      this.legend.remove();
      this.area.remove();
      this.element.classList.remove("chart");
    }

    /** Return the present value of one of theme.css's variables. */
    themed(variable) {
      return getComputedStyle(this.element).getPropertyValue(variable).trim();
    }

    draw() {
      const size = { width: this.area.clientWidth, height: this.area.clientHeight };
      // A hidden chart has no size. The size observer draws it when it is shown.
      if (!this.data || !size.width || !size.height) return;
      const lines = [...this.lines].sort((first, second) => first.layer - second.layer);
      const columns = columnsOf(this.data, lines);
      const { fontSize, fontFamily } = getComputedStyle(this.element);

      // uPlot fixes its lines and styles when it is made, so any change to them needs a new one.
      const styles = lines.map((line) => [line.kind, line.colour, line.faded, line.scaled]);
      const hasMarks = Boolean(this.data.marks?.length);
      const look = [fontSize, this.themed("--text")];
      const layout = JSON.stringify([styles, this.data.log, hasMarks, !this.data.volume, look]);
      if (layout !== this.layout) {
        this.layout = layout;
        this.plot?.destroy();
        const settings = this.plotSettings(lines, parseFloat(fontSize), fontFamily);
        this.plot = new uPlot({ ...size, ...settings }, columns, this.area);
        this.plot.over.addEventListener("click", (event) => this.pick(event));
        return;
      }
      if (size.width !== this.plot.width || size.height !== this.plot.height) {
        this.plot.setSize(size);
      }
      this.plot.setData(columns);
    }

    plotSettings(lines, fontSize, fontFamily) {
      const axis = {
        stroke: this.themed("--muted"),
        font: `${Math.round(fontSize)}px ${fontFamily}`,
        ticks: { show: false },
        gap: fontSize / 2,
      };
      // The bars go between the plot and the periods' numbers, so that they never hide a line.
      const strip = this.data.volume ? fontSize * VOLUME_STRIP : 0;
      const look = { fontSize, fontFamily, themed: (variable) => this.themed(variable) };
      const widestTick = (ticks) => Math.max(2, ...(ticks ?? []).map((tick) => tick.length));
      return {
        legend: { show: false },
        // The labels of marks go above the plot.
        padding: [fontSize * (this.data.marks?.length ? 1.5 : 0.5), fontSize, 0, 0],
        cursor: {
          y: false,
          points: { show: false },
          drag: { x: false, y: false },
          // uPlot's own click handler is for dragging, and would swallow some of our clicks.
          bind: { click: () => null, dblclick: () => null },
        },
        scales: {
          x: { time: false, range: (plot) => [0.5, Math.max(plot.data[0].length, 2) + 0.5] },
          y: {
            distr: this.data.log ? 3 : 1,
            range: (_, least, greatest) => yRange(this.data, least, greatest),
          },
        },
        axes: [
          {
            ...axis,
            size: fontSize * 2 + strip,
            gap: axis.gap + strip,
            space: fontSize * 3.5,
            incrs: PERIOD_STEPS,
            grid: { show: false },
          },
          {
            ...axis,
            size: (_, ticks) => fontSize * (0.65 * widestTick(ticks) + 0.8),
            space: fontSize * 2.6,
            values: (_, ticks) => ticks.map(tickText),
            grid: { stroke: this.themed("--panel"), width: 1, filter: (_, ticks) => ticks },
          },
        ],
        series: [{}, ...lines.map((line) => this.seriesSettings(line, fontSize))],
        hooks: {
          draw: [
            (plot) => drawVolume(plot, this.data.volume, look),
            (plot) => drawMarks(plot, this.data, look),
            (plot) => drawQuotes(plot, this.lines, look),
          ],
          setCursor: [(plot) => this.showLegend(plot.cursor.left >= 0 ? plot.cursor.idx : null)],
        },
      };
    }

    seriesSettings(line, fontSize) {
      const colour = this.themed(line.colour);
      // Lines grow with the type, so that a projector's chart can be read from the back row.
      const width = line.width * Math.max(1, fontSize / 14);
      const isShaded = line.kind === "price" && !line.faded;
      return {
        stroke: colour,
        width,
        auto: line.scaled !== false,
        alpha: line.faded ? 0.25 : 1,
        dash: line.dash.map((length) => length * devicePixelRatio),
        fill: isShaded ? `${this.themed("--primary")}1c` : undefined,
        points: { show: false, filter: lonePoints, size: width + 4, fill: colour, stroke: colour },
      };
    }

    /** List the lines, with their values under the pointer, or else at the cursor. */
    showLegend(pointerIndex) {
      const period = pointerIndex === null ? this.data.cursor : pointerIndex + 1;
      const label = this.options.periodLabel ?? "Period";
      this.legend.replaceChildren(...ChartLegend.itemsFor(this.data, this.lines, period, label));
    }

    pick(event) {
      const left = event.clientX - this.plot.over.getBoundingClientRect().left;
      this.options.onPick?.(this.plot.posToIdx(left) + 1);
    }
  }

  /** Draw a chart in an element, which the page must give a height. */
  function create(element, options = {}) {
    const chart = new Chart(element, options);
    return { update: (data) => chart.update(data), destroy: () => chart.destroy() };
  }

  return { create, seatColour };
})();
