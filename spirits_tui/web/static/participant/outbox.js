// Holds an answer until a view shows what became of it, and sends it again until then.
//
// An answer names its period, so however late it is sent, it cannot count for another.

import { tabStore } from "../common/storage.js";

const RESEND_MS = 3000;
// After these refusals the answer may yet be taken, or the next view tells what happened to it.
const PASSING_REFUSALS = [
  "too-fast",
  "too-many-connections",
  "not-saved",
  "not-asked",
  "too-late",
  "already-answered",
];

export class Outbox {
  /** `outcomeOf(answer, view)` says what has become of an answer, such as "taken" or "late", or
      null if it may still be taken. `onSettled(answer, outcome)` is told that, or a Refusal. */
  constructor(token, live, outcomeOf, onSettled) {
    this.storageKey = `answer:${token}`;
    this.live = live;
    this.outcomeOf = outcomeOf;
    this.onSettled = onSettled;
    this.view = null;
    this.resendTimer = null;
    /** The answer that is on its way, as { period, forecasts, orders, message }, or null. */
    this.answer = tabStore.get(this.storageKey);
  }

  post(answer) {
    this.hold(answer);
    // Its period may have ended a moment ago, while the person was confirming it.
    this.onView(this.view);
  }

  onView(view) {
    this.view = view;
    if (!this.answer) return;
    const outcome = this.outcomeOf(this.answer, view);
    if (outcome) this.settle(outcome);
    else if (this.resendTimer === null) this.send();
  }

  onRefusal(refusal) {
    if (this.answer && !PASSING_REFUSALS.includes(refusal.code)) this.settle(refusal);
  }

  /** The connection has failed, so send again as soon as the next view comes. */
  onTrouble() {
    this.stopResending();
  }

  send() {
    this.stopResending();
    if (this.view.due === 0) return;
    this.live.sendAnswer(this.answer);
    this.resendTimer = setTimeout(() => this.send(), RESEND_MS);
  }

  stopResending() {
    clearTimeout(this.resendTimer);
    this.resendTimer = null;
  }

  hold(answer) {
    this.answer = answer;
    tabStore.set(this.storageKey, answer);
  }

  settle(outcome) {
    const { answer } = this;
    this.stopResending();
    this.hold(null);
    this.onSettled(answer, outcome);
  }
}
