// The form for a forecast and orders, and the note under it that says what became of them.
//
// Enter only moves on to the next field, so nobody holds or sends half their orders by accident.

import { ask, withdrawQuestion } from "../common/ask.js";
import { byId, setText } from "../common/dom.js";
import { failureText, number, ordersText, price, text } from "../common/texts.js";
import { checkForecast } from "./check-forecast.js";
import { commitment, doubtsAbout, problemWith } from "./check-orders.js";
import { OrderRows } from "./order-rows.js";
import { Outbox } from "./outbox.js";
import { Talk } from "./talk.js";

export class OrderEntry {
  constructor(token, live, facts) {
    this.facts = facts;
    this.form = byId("order-entry");
    this.field = byId("forecast");
    this.rows = new OrderRows(facts, () => this.showProblem(""));
    const onSettled = (answer, outcome) => this.settle(answer, outcome);
    this.outbox = new Outbox(token, live, outcomeOf, onSettled);
    this.talk = new Talk();
    this.view = null;
    this.problem = "";
    /** Whether what is in the form was begun for a period that is over. */
    this.isLeftOver = false;

    this.form.addEventListener("input", () => this.showProblem(""));
    this.form.addEventListener("keydown", (event) => this.moveOnAtEnter(event));
    for (const side of ["buy", "sell"]) {
      byId(`add-${side}`).addEventListener("click", () => this.rows.add(side).focus());
    }
    byId("send").addEventListener("click", () => this.submit());
    byId("hold").addEventListener("click", () => this.submit());
  }

  update(view) {
    const previous = this.view;
    this.view = view;
    const hasMovedOn = previous !== null && view.period !== previous.period;
    if (hasMovedOn) this.showProblem("");
    if (previous?.due && (hasMovedOn || !view.due)) {
      this.isLeftOver = this.field.value !== "" || this.rows.count > 0;
      withdrawQuestion();
    }
    this.talk.update(view);
    this.outbox.onView(view);
    this.draw();
    // What became of the last orders is at the top, and someone who has sent theirs is below it.
    if (hasMovedOn && !this.isLeftOver) scrollTo(0, 0);
  }

  onRefusal(refusal) {
    if (refusal.code === "not-saved") this.showProblem(failureText(refusal));
    this.outbox.onRefusal(refusal);
  }

  /** No field takes the focus unasked, since a keyboard would cover what there is to read. */
  focus() {}

  moveOnAtEnter(event) {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    const fields = [...this.form.querySelectorAll("input")].filter((field) => field.offsetParent);
    const next = fields[fields.indexOf(event.target) + 1];
    if (next) next.focus();
    else event.target.blur();
  }

  async submit() {
    const { view } = this;
    if (this.outbox.answer || !view.due) return;
    const { orders, problem, field } = this.rows.read();
    if (problem) return this.showProblem(problem, field);
    const refusal = problemWith(orders, view);
    if (refusal) return this.showProblem(refusal);

    if (!this.field.value.trim()) return this.showProblem(text("forecast-missing"), this.field);
    const checked = await checkForecast(this.field.value, view.period, view, false);
    if (checked.forecast === undefined) return this.showProblem(checked.problem ?? "", this.field);

    const doubts = doubtsAbout(orders, checked.forecast);
    if (this.isLeftOver) {
      doubts.push(text("ask-orders-stale", { orders: ordersText(orders), period: view.period }));
    }
    for (const doubt of doubts) {
      const yes = { label: text("ask-send"), value: true };
      if (!(await ask(doubt, [yes], text("ask-change")))) return;
    }

    this.field.value = "";
    this.rows.show([]);
    this.isLeftOver = false;
    this.showProblem("");
    const message = this.talk.take();
    this.outbox.post({ period: view.period, forecasts: [checked.forecast], orders, message });
    this.draw();
  }

  settle(answer, outcome) {
    const values = { orders: ordersText(answer.orders) };
    if (outcome === "taken") return this.showProblem("");
    if (outcome === "late") return this.showProblem(text("orders-late", values));
    if (outcome === "overtaken") return this.showProblem(text("orders-overtaken", values));

    // The server refused it, so it goes back to be corrected.
    this.field.value = number(answer.forecasts[0]);
    this.rows.show(answer.orders);
    this.talk.giveBack(answer.message);
    this.showProblem(failureText(outcome));
  }

  showProblem(problem, faultyField = null) {
    this.problem = problem;
    for (const field of this.form.querySelectorAll("input")) {
      field.setAttribute("aria-invalid", field === faultyField);
    }
    this.draw();
    faultyField?.focus();
    if (problem) byId("entry-problem").scrollIntoView({ block: "nearest" });
  }

  draw() {
    const { view } = this;
    const isOpen = view.due > 0 && this.outbox.answer === null;
    byId("order-fields").hidden = !isOpen;
    byId("order-buttons").hidden = !isOpen;
    setText(byId("forecast-label"), text("forecast-label", { period: view.period }));
    byId("send").hidden = this.rows.count === 0;
    byId("hold").hidden = this.rows.count > 0;
    for (const side of ["buy", "sell"]) {
      byId(`add-${side}`).disabled = this.rows.count >= this.facts.max_orders;
    }

    const isWaiting = view.due === 0 && this.outbox.answer === null;
    const waiting = view.paused ? text("waiting-paused") : text("waiting");
    setText(byId("entry-waiting"), isWaiting ? waiting : "");
    const [tone, note] = this.problem && isOpen ? ["", ""] : this.note();
    setText(byId("entry-problem"), this.problem);
    setText(byId("entry-note"), note);
    byId("entry-note").dataset.tone = tone;
  }

  /** Return the tone and the words of the most pressing thing to say under the orders. */
  note() {
    const { view } = this;
    if (this.outbox.answer) {
      return ["plain", text("orders-sending", { orders: ordersText(this.outbox.answer.orders) })];
    }
    const turn = view.turns[view.period - 1];
    if (turn?.missed) return ["warning", text("missed-and-held", { period: view.period })];
    if (turn) return ["good", text("orders-sent", { orders: ordersText(turn.orders) })];

    const { orders } = this.rows.read();
    if (view.due && orders.length > 0) {
      const { cost, offered } = commitment(orders);
      const refusal = problemWith(orders, view);
      if (refusal) return ["warning", refusal];
      return ["plain", text("orders-commit", { cost: price(cost), offered })];
    }
    return view.away ? ["warning", text("away")] : ["plain", ""];
  }
}

/** Return what a view says has become of an answer, or null if it may still be taken. */
function outcomeOf({ period, forecasts, orders }, view) {
  const turn = view.turns[period - 1];
  if (turn && !turn.missed) {
    const isSame = turn.forecast === forecasts[0] && ordersText(turn.orders) === ordersText(orders);
    return isSame ? "taken" : "overtaken";
  }
  const isOver = view.period > period || ["finished", "removed"].includes(view.status);
  return turn || isOver ? "late" : null;
}
