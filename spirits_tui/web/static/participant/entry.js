// The form in which forecasts are typed, and the note under it that says what became of them.
//
// The fields are never disabled or rebuilt, since either would close a phone's keyboard.

import { withdrawQuestion } from "../common/ask.js";
import { byId, setText } from "../common/dom.js";
import { failureText, number, text } from "../common/texts.js";
import { checkForecast } from "./check-forecast.js";
import { Outbox } from "./outbox.js";
import { Talk } from "./talk.js";

function listed(forecasts) {
  return forecasts.map((forecast) => number(forecast)).join(" · ");
}

export class Entry {
  constructor(token, live) {
    this.form = byId("entry");
    this.field = byId("forecast");
    // The first period at a horizon of 2 wants one more forecast, which comes before the usual one.
    this.openingField = byId("opening-forecast");
    const onSettled = (answer, outcome) => this.settle(answer, outcome);
    this.outbox = new Outbox(token, live, outcomeOf, onSettled);
    this.talk = new Talk();
    this.view = null;
    this.problem = "";
    /** What is in the field, if it was begun for a period that is over, and otherwise "". */
    this.leftOver = "";
    this.lastTyped = [];

    this.form.addEventListener("submit", () => this.submit());
    this.form.addEventListener("input", () => this.noteTyping());
    // Pressing the button would otherwise take the focus from the field, and close the keyboard.
    byId("send").addEventListener("mousedown", (event) => event.preventDefault());
  }

  update(view) {
    const previous = this.view;
    this.view = view;
    const hasMovedOn = previous !== null && view.period !== previous.period;
    if (hasMovedOn) {
      this.showProblem("");
      this.openingField.value = "";
    }
    if (previous?.due && (hasMovedOn || !view.due)) {
      // Whatever is still in the field was meant for a period that no longer takes it.
      this.leftOver = this.field.value;
      withdrawQuestion();
    }
    this.talk.update(view);
    this.outbox.onView(view);
    this.draw();
  }

  onRefusal(refusal) {
    if (refusal.code === "not-saved") this.showProblem(failureText(refusal));
    this.outbox.onRefusal(refusal);
  }

  focus() {
    this.fieldsInUse()[0].focus({ preventScroll: true });
  }

  fieldsInUse() {
    return this.view.due === 2 ? [this.openingField, this.field] : [this.field];
  }

  noteTyping() {
    // Someone who types on, or deletes a digit, may not have seen that the period has changed.
    const typed = this.field.value;
    const isSameDraft = typed.startsWith(this.leftOver) || this.leftOver.startsWith(typed);
    this.leftOver = this.leftOver && isSameDraft ? typed : "";
    this.showProblem("");
  }

  async submit() {
    if (this.outbox.answer) return;
    const { view } = this;
    if (!view.due) {
      if (this.field.value) this.showProblem(text("not-yet"));
      return;
    }
    const fields = this.fieldsInUse();
    // Enter after a message leads on to the forecast, if that is still to be typed.
    const emptyField = fields.find((field) => !field.value);
    if (document.activeElement === this.talk.field && emptyField) {
      emptyField.focus();
      return;
    }
    // Enter in the first of two fields leads on to the second.
    const isInOpeningField = document.activeElement === this.openingField;
    if (isInOpeningField && this.openingField.value && !this.field.value) {
      this.field.focus();
      return;
    }

    const forecasts = [];
    for (const [index, field] of fields.entries()) {
      const target = view.targets[index];
      const checked = await checkForecast(field.value, target, view, this.leftOver !== "");
      if (checked.forecast === undefined) {
        if (checked.problem) this.showProblem(checked.problem, field);
        field.focus();
        field.select();
        return;
      }
      forecasts.push(checked.forecast);
    }

    this.lastTyped = fields.map((field) => field.value);
    for (const field of fields) field.value = "";
    this.leftOver = "";
    this.field.focus({ preventScroll: true });
    this.showProblem("");
    const message = this.talk.take();
    this.outbox.post({ period: view.period, targets: view.targets, forecasts, message });
    this.draw();
  }

  settle(answer, outcome) {
    const values = { forecasts: listed(answer.forecasts), cap: number(this.view.cap ?? 0) };
    switch (outcome) {
      case "taken":
        return this.showProblem("");
      case "late":
        return this.showProblem(text("came-late", values));
      case "capped":
        return this.showProblem(text("capped", values));
      default:
        this.giveBackTyping();
        this.talk.giveBack(answer.message);
        this.showProblem(outcome === "over-cap" ? text("over-cap", values) : failureText(outcome));
    }
  }

  /** Put a refused answer back to be corrected, unless the person has typed something since. */
  giveBackTyping() {
    const fields = this.fieldsInUse();
    if (fields.some((field) => field.value !== "")) return;
    fields.forEach((field, index) => (field.value = this.lastTyped[index] ?? ""));
    this.field.select();
  }

  showProblem(problem, faultyField = null) {
    this.problem = problem;
    for (const field of [this.openingField, this.field]) {
      field.setAttribute("aria-invalid", field === faultyField);
    }
    this.draw();
  }

  draw() {
    const { view } = this;
    const isSending = this.outbox.answer !== null;
    this.form.dataset.state = isSending ? "sending" : view.status;
    byId("send").setAttribute("aria-disabled", isSending || !view.due);

    // A field that is hidden while it has the focus would take the keyboard with it.
    if (view.due !== 2 && document.activeElement === this.openingField) this.field.focus();
    byId("opening-entry").hidden = view.due !== 2;
    if (view.due === 2) {
      setText(byId("opening-label"), text("opening-label", { period: view.targets[0] }));
      setText(byId("forecast-label"), text("opening-label", { period: view.targets[1] }));
    } else if (view.due === 1) {
      setText(byId("forecast-label"), text("forecast-label", { period: view.targets[0] }));
    } else {
      setText(byId("forecast-label"), view.paused ? text("waiting-paused") : text("waiting"));
    }

    const [tone, note] = this.problem ? ["", ""] : this.note();
    setText(byId("entry-problem"), this.problem);
    setText(byId("entry-note"), note);
    byId("entry-note").dataset.tone = tone;
  }

  /** Return the tone and the words of the most pressing thing to say under the field. */
  note() {
    const { view } = this;
    if (this.outbox.answer) {
      return ["plain", text("sending", { forecasts: listed(this.outbox.answer.forecasts) })];
    }
    const latest = view.forecasts.length;
    const fillIn = view.fill_ins[latest - 1] ?? null;
    if (fillIn !== null && view.away) return ["warning", text("away")];
    if (fillIn !== null) {
      return ["warning", text("filled-in", { period: latest, forecast: number(fillIn, 2) })];
    }
    if (!view.due && latest > 0 && view.forecasts[latest - 1] !== null) {
      // In the first period, every forecast so far belongs to the one answer.
      const sent = view.period === 1 ? view.forecasts : view.forecasts.slice(-1);
      return ["good", text("sent", { forecasts: listed(sent) })];
    }
    if (view.cap !== null) return ["plain", text("cap", { cap: number(view.cap) })];
    return ["plain", view.due === 2 ? text("opening-two") : ""];
  }
}

/** Return what a view says has become of an answer, or null if it may still be taken. */
function outcomeOf({ period, targets, forecasts }, view) {
  const recorded = targets.map((target) => view.forecasts[target - 1]);
  if (recorded.every((forecast, index) => forecast === forecasts[index])) return "taken";

  const isOverCap = view.cap !== null && Math.max(...forecasts) > view.cap;
  // When a seat has used up its attempts, the market lowers its last one to the cap.
  if (isOverCap && recorded.includes(view.cap)) return "capped";

  // Something else stands in its place: a fill-in, or an answer from another tab.
  const isReplaced = view.forecasts.length >= targets[0];
  const isOver = view.period > period || ["finished", "removed"].includes(view.status);
  if (isReplaced || isOver) return "late";
  return isOverCap ? "over-cap" : null;
}
