// The rows in which orders are typed. A row's side is chosen by the button that adds it.

import { byId, setText } from "../common/dom.js";
import { number, putTexts, text } from "../common/texts.js";
import { readLimit, readQuantity } from "./check-orders.js";

export class OrderRows {
  /** `onChange()` hears that a row was added or removed. */
  constructor(facts, onChange) {
    this.facts = facts;
    this.onChange = onChange;
    this.list = byId("order-rows");
  }

  get count() {
    return this.list.children.length;
  }

  /** Add a row, and return its first field. */
  add(side, quantity = "", limit = "") {
    const row = byId("order-template").content.firstElementChild.cloneNode(true);
    putTexts(row);
    row.dataset.side = side;
    row.setAttribute("aria-label", text(`side-${side}`));
    setText(row.querySelector(".side"), text(`side-${side}`));
    setText(row.querySelector(".limit-label"), text(`limit-${side}`));
    row.querySelector(".quantity").value = quantity;
    row.querySelector(".limit").value = limit;
    row.querySelector(".remove").addEventListener("click", () => {
      row.remove();
      byId(`add-${side}`).focus();
      this.onChange();
    });
    this.list.append(row);
    this.onChange();
    return row.querySelector(".quantity");
  }

  /** Show these orders in place of any rows. */
  show(orders) {
    this.list.replaceChildren();
    for (const { side, quantity, limit } of orders) this.add(side, String(quantity), number(limit));
  }

  /** Return the `orders` that are clear, and the `problem` and `field` of the first that is not. */
  read() {
    const orders = [];
    const faults = [];
    for (const row of this.list.children) {
      const [quantityField, limitField] = row.querySelectorAll("input");
      const quantity = readQuantity(quantityField.value);
      const limit = readLimit(limitField.value, this.facts);
      if (quantity.problem) faults.push({ problem: quantity.problem, field: quantityField });
      else if (limit.problem) faults.push({ problem: limit.problem, field: limitField });
      else orders.push({ side: row.dataset.side, quantity: quantity.value, limit: limit.value });
    }
    return { orders, ...faults[0] };
  }
}
