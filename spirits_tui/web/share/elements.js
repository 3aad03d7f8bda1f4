/* Makes the elements of a shared page. Strings only ever become text nodes. */

const SharedElements = (() => {
  const byId = (id) => document.getElementById(id);

  /** Make an element. Children that are strings become text, and missing ones are left out. */
  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children.filter(Boolean));
    return node;
  }

  function coloured(node, colourNumber) {
    node.style.setProperty("--seat", `var(${SpiritsChart.seatColour(colourNumber)})`);
    return node;
  }

  return { byId, element, coloured };
})();
