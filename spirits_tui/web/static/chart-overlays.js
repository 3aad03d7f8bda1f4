/* What chart.js draws on uPlot's canvas besides the lines: volume, quotes and marks.

   Each function takes the uPlot, its part of the chart's data, and the chart's look. That is
   { fontSize, fontFamily, themed }, where themed(name) gives the value of a theme's variable. */

"use strict";

const ChartOverlays = (() => {
  // The height of the strip of volume bars, in font sizes.
  const VOLUME_STRIP = 3;

  /** Write a number for an axis in few characters, as in 62.5, 1500 or 25k. */
  function tickText(value) {
    if (value === null) return "";
    if (value >= 1e15) return value.toExponential(0);
    for (const [size, suffix] of [[1e12, "T"], [1e9, "B"], [1e6, "M"]]) {
      if (value >= size) return Number((value / size).toPrecision(6)) + suffix;
    }
    if (value >= 1e4) return Number((value / 1e3).toPrecision(6)) + "k";
    return String(Number(value.toPrecision(6)));
  }

  /** Return the distance between two periods, in the canvas's pixels. */
  function periodWidth(plot) {
    return plot.valToPos(2, "x", true) - plot.valToPos(1, "x", true);
  }

  /** Draw a bar for each period's volume, with the value of a full bar beside them. */
  function drawVolume(plot, volume, { fontSize, fontFamily, themed }) {
    if (!volume) return;
    const { ctx: pen, bbox: box } = plot;
    const em = fontSize * devicePixelRatio;
    const floor = box.top + box.height + VOLUME_STRIP * em;
    const fullHeight = (VOLUME_STRIP - 0.7) * em;
    const highest = Math.max(1, volume.highest ?? 0, ...volume.values);
    const width = Math.min(Math.max(1, 0.7 * periodWidth(plot)), 2 * em);

    pen.save();
    pen.fillStyle = themed("--faint");
    pen.fillRect(box.left, floor, box.width, 1);
    volume.values.forEach((shares, index) => {
      if (!shares) return;
      // One share among thousands must still look different from none.
      const height = Math.max((fullHeight * shares) / highest, devicePixelRatio);
      pen.fillRect(plot.valToPos(index + 1, "x", true) - width / 2, floor - height, width, height);
    });
    pen.font = `${0.85 * em}px ${fontFamily}`;
    pen.textAlign = "right";
    pen.textBaseline = "top";
    pen.fillText(tickText(highest), box.left - em / 2, floor - fullHeight, box.left - em / 2);
    pen.restore();
  }

  /** Put a hollow dot on each price that is only a quote. */
  function drawQuotes(plot, lines, { fontSize, themed }) {
    const pen = plot.ctx;
    const em = fontSize * devicePixelRatio;
    const radius = Math.max(Math.min(0.32 * em, periodWidth(plot) / 2), 2 * devicePixelRatio);
    pen.save();
    pen.setLineDash([]);
    pen.lineWidth = radius / 2.5;
    pen.fillStyle = themed("--surface");
    for (const line of lines) {
      pen.strokeStyle = themed(line.colour);
      pen.globalAlpha = line.faded ? 0.25 : 1;
      for (const period of line.quotes ?? []) {
        const value = line.values[period - 1];
        if (!Number.isFinite(value)) continue;
        const x = plot.valToPos(period, "x", true);
        pen.beginPath();
        pen.arc(x, plot.valToPos(value, "y", true), radius, 0, 2 * Math.PI);
        pen.fill();
        pen.stroke();
      }
    }
    pen.restore();
  }

  /** Draw the marks and the cursor. A canvas counts in the device's pixels, and not in CSS's. */
  function drawMarks(plot, { marks, cursor }, { fontSize, fontFamily, themed }) {
    const { ctx: pen, bbox: box } = plot;
    const scale = devicePixelRatio;
    const upright = (period, colour, dash) => {
      const x = Math.round(plot.valToPos(period, "x", true));
      pen.strokeStyle = pen.fillStyle = themed(colour);
      pen.setLineDash(dash.map((length) => length * scale));
      pen.beginPath();
      pen.moveTo(x, box.top);
      pen.lineTo(x, box.top + box.height);
      pen.stroke();
    };

    pen.save();
    pen.lineWidth = scale;
    pen.font = `${fontSize * scale}px ${fontFamily}`;
    pen.textAlign = "left";
    pen.textBaseline = "bottom";
    let endOfLastLabel = -Infinity;
    for (const mark of marks ?? []) {
      const x = plot.valToPos(mark.period, "x", true);
      const width = pen.measureText(mark.label).width;
      const centred = Math.min(Math.max(x - width / 2, 0), pen.canvas.width - width);
      // A label makes way for the one before it, and is left out if it then misses its line.
      const start = Math.max(centred, endOfLastLabel + 5 * scale);
      const hasLabel = start <= x && start + width <= pen.canvas.width;
      // A line without a label is faint, so that it is not taken for its neighbour's.
      pen.globalAlpha = hasLabel ? 1 : 0.25;
      upright(mark.period, "--accent", [3, 3]);
      if (hasLabel) {
        pen.fillText(mark.label, start, box.top - 2 * scale);
        endOfLastLabel = start + width;
      }
    }
    pen.globalAlpha = 1;
    if (cursor) upright(cursor, "--primary", []);
    pen.restore();
  }

  return { VOLUME_STRIP, tickText, drawVolume, drawQuotes, drawMarks };
})();
