// The buttons that act on the whole class.

import { byId, element, setText } from "../common/dom.js";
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
    onPress(byId("pause"), () => actions.send(this.view.paused ? "resume" : "pause"));
    onPress(byId("step"), () => actions.send("step"));
    onPress(byId("extend"), () => actions.send("extend", { seconds: EXTRA_SECONDS }));
    onPress(byId("fill"), () => actions.send("fill"));
    onPress(byId("end"), () => {
      actions.askAndSend("end", text("host-ask-end"), [{ label: text("host-end"), value: {} }]);
    });
    onPress(byId("payments"), () => actions.downloadPayments());

    this.stageButtons = STAGES.map((stage) => {
      const stageButton = element("button", "", text(`stage-${stage}`));
      onPress(stageButton, () => actions.send("reveal", { stage }));
      return stageButton;
    });
    byId("stages").append(...this.stageButtons);
  }

  start() {
    const hasEmptySeats = groupsToStart(this.view).some((group) => group.seats.some(isFree));
    if (!hasEmptySeats) return this.actions.send("start");
    const withSubstitutes = this.view.host.substitutes.map((substitute) => ({
      label: text("host-start-with", { substitute }),
      value: { with: substitute },
    }));
    const choices = [{ label: text("host-start-open"), value: {} }, ...withSubstitutes];
    return this.actions.askAndSend("start", text("host-ask-start"), choices);
  }

  update(view) {
    this.view = view;
    const isOver = view.phase === "finished";
    const isWaiting = view.host.groups.some((group) => group.seats.some(isAwaitedPerson));

    setEnabled(byId("start"), groupsToStart(view).length > 0);
    setText(byId("pause"), view.paused ? text("host-resume") : text("host-pause"));
    byId("pause").classList.toggle("primary", view.paused);
    setEnabled(byId("pause"), !isOver);
    setEnabled(byId("step"), view.phase === "playing");
    setEnabled(byId("extend"), view.groups.some((group) => group.seconds_left !== null));
    setEnabled(byId("fill"), isWaiting);
    setEnabled(byId("end"), !isOver);

    const current = STAGES.indexOf(view.stage);
    this.stageButtons.forEach((stageButton, index) => {
      setEnabled(stageButton, isOver);
      stageButton.setAttribute("aria-pressed", isOver && index === current);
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
