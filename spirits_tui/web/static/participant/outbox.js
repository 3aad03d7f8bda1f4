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
  /** `onSettled(answer, outcome)` is told "taken", "over-cap", "capped", "late", or a Refusal. */
  constructor(token, live, onSettled) {
    this.storageKey = `answer:${token}`;
    this.live = live;
    this.onSettled = onSettled;
    this.view = null;
    this.resendTimer = null;
    /** The answer that is on its way, as { period, targets, forecasts, message }, or null. */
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
    const outcome = outcomeOf(this.answer, view);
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
    this.live.sendAnswer(this.answer.period, this.answer.forecasts, this.answer.message);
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
