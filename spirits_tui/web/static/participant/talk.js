// Talk: the messages that reached this seat, and the field for the one that goes with a forecast.

import { byId, element, fill, setText } from "../common/dom.js";
import { text } from "../common/texts.js";

export class Talk {
  constructor() {
    this.field = byId("message");
    this.talk = null;
  }

  update({ talk, period, status }) {
    this.talk = status === "finished" ? null : talk;
    byId("desk").classList.toggle("talks", this.talk !== null);
    byId("message-entry").hidden = this.talk === null;
    byId("inbox").hidden = this.talk === null || period === 1;
    if (this.talk === null) return;

    this.field.maxLength = talk.max_length;
    const seat = talk.seat;
    const label =
      talk.reach === "all" ? text("message-all", { seat }) : text("message-neighbours", { seat });
    setText(byId("message-label"), label);
    this.field.placeholder = talk.sent
      ? text("message-sent", { message: talk.sent })
      : text("message-optional");

    const from = { period: period - 1, count: talk.messages.length };
    const title = from.count ? text("messages-from", from) : text("messages-none", from);
    setText(byId("inbox-title"), title);
    fill(byId("inbox-list"), [period, talk.messages], () => {
      byId("inbox").scrollTop = 0;
      return talk.messages.map(messageItem);
    });
  }

  /** Return the message to send, or undefined if there is none, and empty the field. */
  take() {
    const typed = this.talk === null ? "" : this.field.value.trim();
    this.field.value = "";
    // Half an emoji, which the limit on length can leave, would spoil the whole answer's JSON.
    return typed.replace(/\p{Surrogate}/gu, "") || undefined;
  }

  /** Put back the message of an answer that was not taken, unless another has been begun. */
  giveBack(message) {
    if (message && !this.field.value) this.field.value = message;
  }
}

function messageItem({ seat, text: words }) {
  return element("li", "", element("b", "", text("seat", { seat })), element("bdi", "", words));
}
