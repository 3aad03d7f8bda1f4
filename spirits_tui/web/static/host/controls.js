// The buttons that act on the whole class.

import { button, byId, setText } from "../common/dom.js";
import { text } from "../common/texts.js";
import { EXTRA_SECONDS } from "./actions.js";

const STAGES = ["prices", "fundamental", "seats", "results"];

/** Switch a button on or off. Unlike `disabled`, this lets it keep the keyboard's focus. */
export function setEnabled(node, isEnabled) {
  node.setAttribute("aria-disabled", !isEnabled);
}

export function onPress(node, act) {
  node.addEventListener("click", () => node.getAttribute("aria-disabled") === "true" || act());
}

export class Controls {
  constructor(actions) {
    this.actions = actions;
    this.view = null;
    setText(byId("extend"), text("host-extend", { seconds: EXTRA_SECONDS }));

    onPress(byId("start"), () => this.start());
    onPress(byId("pause"), () => actions.send("pause"));
    onPress(byId("step"), () => actions.send("step"));
    onPress(byId("extend"), () => actions.send("extend", { seconds: EXTRA_SECONDS }));
    onPress(byId("fill"), () => actions.send("fill"));
    onPress(byId("end"), () => actions.confirmAndSend(text("host-ask-end"), text("host-end"), "end"));
    onPress(byId("payments"), () => actions.downloadPayments());
    this.stageButtons = STAGES.map((stage) =>
      button("", text(`stage-${stage}`), () => this.reveal(stage)),
    );
    byId("stages").append(...this.stageButtons);
  }

  start() {
    const { view } = this;
    const startsWithEmptySeats = groupsToStart(view).some((group) => group.seats.some(isFree));
    if (!startsWithEmptySeats) return this.actions.send("start");
    const question = text("host-ask-start", view);
    return this.actions.confirmAndSend(question, byId("start").textContent, "start");
  }

  reveal(stage) {
    const { view } = this;
    const showsMore = STAGES.indexOf(stage) > STAGES.indexOf(view.stage);
    if (view.phase === "finished" || !showsMore) return this.actions.send("reveal", { stage });
    return this.actions.confirmAndSend(text("host-ask-reveal"), text("host-reveal"), "reveal", { stage });
  }

  update(view) {
    this.view = view;
    const isOver = view.phase === "finished";
    const isPlaying = view.phase === "playing";
    const isWaiting = view.host.groups.some((group) => group.seats.some(isAwaitedPerson));

    setText(byId("start"), isPlaying && view.paused ? text("host-resume") : text("host-start"));
    setEnabled(byId("start"), !isOver && ((isPlaying && view.paused) || groupsToStart(view).length > 0));
    setEnabled(byId("pause"), isPlaying && !view.paused);
    setEnabled(byId("step"), isPlaying && view.paused);
    setEnabled(byId("extend"), view.groups.some((group) => group.seconds_left !== null));
    setEnabled(byId("fill"), isWaiting);
    setEnabled(byId("end"), !isOver);

    const current = STAGES.indexOf(view.stage);
    this.stageButtons.forEach((stageButton, index) => {
      stageButton.setAttribute("aria-pressed", index === current);
      stageButton.classList.toggle("primary", isOver && index === current + 1);
    });
  }
}

export function isFree(seat) {
  return seat.kind === "person" && seat.name === null;
}

export function isAwaitedPerson(seat) {
  return seat.kind === "person" && seat.waited_for;
}

/** Return the groups that `start` would start: those that are filling, and have someone in them. */
function groupsToStart(view) {
  return view.host.groups.filter(
    (group, index) =>
      view.groups[index].status === "filling" && group.seats.some((seat) => seat.name !== null),
  );
}
