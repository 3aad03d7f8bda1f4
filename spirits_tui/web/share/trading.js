/* The trading game's part of a shared page. share.js says what each function is for. */

const SharedGame = (() => {
  const { byId, element } = SharedElements;

  function table({ kinds, footnotes }, period) {
    const holding = ({ cash, shares, wealth }) => [cash, shares, wealth];
    const title = `Holdings after period ${period}`;
    const footnote = footnotes.join(" ");
    if (kinds) {
      const headings = ["Average of", "Cash", "Shares", "Wealth"];
      return { title, headings, valuesOf: holding, footnote };
    }
    const headings = ["Seat", "Traded", "Cash", "Shares", "Wealth"];
    return { title, headings, valuesOf: (seat) => [seat.traded, ...holding(seat)], footnote };
  }

  function paneParts({ said, orders }) {
    const head = said ? ["expects ", element("b", {}, said[0][0])] : [];
    const items = (orders ?? []).map(([side, words, result]) =>
      element("li", { className: side }, element("b", {}, words), " ", result),
    );
    if (!orders) items.push(element("li", {}, element("b", {}, "hold")));
    return { head, body: [element("ul", { className: "orders" }, ...items)] };
  }

  function paneResult(seat) {
    return `Cash ${seat.cash}. Shares ${seat.shares}. Wealth ${seat.wealth}.`;
  }

  let curves = null;

  function show(now, period) {
    if (!curves) {
      const heading = element("h2", { id: "curves-heading" });
      const card = element("section", { id: "curves", className: "card" }, heading);
      card.setAttribute("aria-labelledby", heading.id);
      byId("commentary").before(card);
      curves = SharedCurves.create(card);
    }
    byId("curves-heading").textContent = `Demand and supply, period ${period}`;
    curves.update(now.curves, now.explanation);
  }

  return { table, paneParts, paneResult, show };
})();
