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
    return reportingFailure(() => this.live.requestView("api/control", { action, ...details }));
  }

  /** Ask the host, and send the command with the `value` of their choice as its details. */
  async askAndSend(action, question, choices) {
    const details = await ask(question, choices, text("cancel"));
    if (details) await this.send(action, details);
  }

  downloadPayments() {
    return reportingFailure(async () => {
      const read = (reply) => reply.blob();
      const file = await request("api/people.csv", { token: this.live.token, read });
      const link = element("a");
      link.href = URL.createObjectURL(file);
      link.download = "people.csv";
      link.click();
    });
  }
}

function showRefusal(words) {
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
