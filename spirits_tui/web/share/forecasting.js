/* The forecasting game's part of a shared page. share.js says what each function is for. */

const SharedGame = (() => {
  const { element } = SharedElements;
  const ABOUT_PULL = "Pull is a forecast's distance from the mean; + raised the price.";

  function table({ kinds, target, footnotes = [] }, period) {
    const title = `Earnings, period ${period}`;
    if (kinds) {
      const headings = ["Average of", `Forecast for ${target}`, "Total"];
      return { title, headings, valuesOf: (kind) => [kind.forecast, kind.total], footnote: "" };
    }
    return {
      title,
      headings: ["Seat", `For ${target}`, "Pull", `Error in ${period}`, "Points", "Total"],
      valuesOf: (seat) => [seat.forecast, seat.pull, seat.error, seat.points, seat.total],
      footnote: [...footnotes, ABOUT_PULL].join(". "),
    };
  }

  function paneParts({ said }) {
    if (!said) return { head: ["no forecast"], body: [] };
    const head = [];
    said.forEach(([forecast, target], index) => {
      head.push(index ? ", " : "", element("b", {}, forecast), ` for ${target}`);
    });
    return { head, body: [] };
  }

  function paneResult(seat, period) {
    return `Error in ${period}: ${seat.error}. Points: ${seat.points}. Total: ${seat.total}.`;
  }

  return { table, paneParts, paneResult, show() {} };
})();
