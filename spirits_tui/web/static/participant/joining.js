// Leads a newcomer through consent, a name, the instructions and the questions, to a seat.
//
// The seat is taken last. A group may start as soon as it is full, and nobody should lose a period
// while they are still reading.

import { Refusal, pause, request, retryDelay } from "../common/api.js";
import { button, byId, setText, showScreen } from "../common/dom.js";
import { tabStore } from "../common/storage.js";
import { failureText, text } from "../common/texts.js";
import { showTrouble } from "../common/trouble.js";
import { checkAnswers, putQuestions } from "./questions.js";

const NAME_REFUSALS = ["bad-name", "name-taken"];

/** Wait until a form is submitted with contents that `isAcceptable` accepts. */
function submission(form, isAcceptable = () => true) {
  return new Promise((resolve) => {
    form.onsubmit = () => {
      if (!isAcceptable()) return;
      form.onsubmit = null;
      resolve();
    };
  });
}

export class Joining {
  constructor(welcome, seats, outsideId) {
    this.welcome = welcome;
    this.seats = seats;
    this.outsideId = outsideId;
    this.progressKey = `${seats.prefix}:progress`;
    this.progress = tabStore.get(this.progressKey) ?? {};
    this.steps = ["name", "instructions", "questions"];
    if (welcome.consent) this.steps.unshift("consent");

    setText(byId("consent-text"), welcome.consent ?? "");
    byId("no-free-seat").hidden = welcome.has_free_seat;
    byId("name-input").maxLength = welcome.max_name_length;
    putQuestions(welcome.questions);
  }

  /** Take whichever step comes next until the person has a seat, and return that seat. */
  async findSeat() {
    let seat = null;
    while (!seat) {
      const { progress } = this;
      // This is checked before every step, since another tab may have joined in the meantime.
      if (this.seats.ofThisBrowser().length && !progress.wantsAnotherSeat) {
        seat = await this.offerKnownSeats();
      } else if (this.welcome.consent && !progress.hasConsented) {
        await this.askConsent();
      } else if (!progress.name) {
        await this.askName();
      } else if (!progress.hasRead) {
        await this.showInstructions();
      } else if (!this.isReadyToJoin) {
        await this.askQuestions();
      } else {
        seat = await this.join();
      }
      tabStore.set(this.progressKey, seat ? null : progress);
    }
    this.seats.keep(seat);
    return seat;
  }

  showStep(step) {
    const place = { step: this.steps.indexOf(step) + 1, steps: this.steps.length };
    setText(byId(step).querySelector(".step"), text("step-of", place));
    showScreen(step);
  }

  /** Return the seat that the person carries on in, or null if they want another. */
  offerKnownSeats() {
    const knownSeats = this.seats.ofThisBrowser();
    // An outside id stands for one person, so there is nothing to ask.
    if (this.outsideId) return knownSeats[0];
    return new Promise((resolve) => {
      const buttons = knownSeats.map((seat) =>
        button("primary", text("returning-as", { name: seat.name }), () => resolve(seat)),
      );
      byId("known-seats").replaceChildren(...buttons);
      byId("another-seat").onclick = () => {
        this.progress.wantsAnotherSeat = true;
        resolve(null);
      };
      showScreen("returning");
    });
  }

  async askConsent() {
    this.showStep("consent");
    await submission(byId("consent"));
    this.progress.hasConsented = true;
  }

  async askName() {
    const input = byId("name-input");
    this.showStep("name");
    await submission(byId("name"), () => {
      const isMissing = input.value.trim() === "";
      setText(byId("name-problem"), isMissing ? text("name-missing") : "");
      if (isMissing) input.focus();
      return !isMissing;
    });
    this.progress.name = input.value.trim();
  }

  async showInstructions() {
    this.showStep("instructions");
    await submission(byId("instructions"));
    this.progress.hasRead = true;
  }

  async askQuestions() {
    this.showStep("questions");
    await submission(byId("questions"), () => checkAnswers(this.welcome.questions));
    this.isReadyToJoin = true;
  }

  /** Return the new seat, or else null, after saying why at the step that can mend it. */
  async join() {
    const { name } = this.progress;
    setText(byId("join-problem"), "");
    setText(byId("take-seat"), text("taking-seat"));
    try {
      const { token } = await this.requestUntilAnswered({
        name,
        key: this.seats.joinKey(),
        consent: this.progress.hasConsented,
        outside_id: this.outsideId ?? undefined,
      });
      this.seats.dropJoinKey();
      return { name, token };
    } catch (refusal) {
      if (NAME_REFUSALS.includes(refusal.code)) {
        this.progress.name = null;
        byId("name-input").value = name;
        setText(byId("name-problem"), failureText(refusal));
      } else {
        this.isReadyToJoin = false;
        setText(byId("join-problem"), failureText(refusal));
      }
      return null;
    } finally {
      setText(byId("take-seat"), text("take-seat"));
      showTrouble(null);
    }
  }

  /** Start afresh if the host has opened another class, whose instructions may differ. */
  async reloadIfClassHasChanged() {
    const latest = await request("api/welcome");
    if (latest.class_id === this.welcome.class_id) return;
    location.reload();
    await new Promise(() => {}); // nothing more may happen on this page
  }

  async requestUntilAnswered(body) {
    for (let failures = 1; ; failures++) {
      try {
        await this.reloadIfClassHasChanged();
        return await request("api/join", { body });
      } catch (failure) {
        if (failure instanceof Refusal && failure.code !== "too-fast") throw failure;
        showTrouble(failure);
        await pause(retryDelay(failures));
      }
    }
  }
}
