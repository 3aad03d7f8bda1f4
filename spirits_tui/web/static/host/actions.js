// Sends the host's commands, and says so when one is refused.

import { request } from "../common/api.js";
import { ask } from "../common/ask.js";
import { byId, element, setText } from "../common/dom.js";
import { failureText, text } from "../common/texts.js";

export const EXTRA_SECONDS = 30;

export class Actions {
  constructor(live) {
    this.live = live;
  }

  /** Send a command once. It is never repeated unasked, since a second `step` would play on. */
  send(action, details = {}) {
    return reportingFailure(() => this.live.requestView(`api/host/${action}`, details));
  }

  /** Send a command that cannot be undone, if the host confirms it with the button `label`. */
  async confirmAndSend(question, label, action, details = {}) {
    if (await ask(question, [{ label, value: true }], text("cancel"))) await this.send(action, details);
  }

  downloadPayments() {
    return reportingFailure(async () => {
      const read = (reply) => reply.blob();
      const file = await request("api/host/payments", { token: this.live.token, read });
      const link = element("a");
      link.href = URL.createObjectURL(file);
      link.download = "participants.csv";
      link.click();
    });
  }
}

export function showRefusal(words) {
  setText(byId("refusal"), words);
  if (words) byId("refusal").scrollIntoView({ block: "nearest" });
}

async function reportingFailure(attempt) {
  showRefusal("");
  try {
    await attempt();
  } catch (failure) {
    showRefusal(failure.code ? failureText(failure) : text("host-not-sent"));
  }
}
