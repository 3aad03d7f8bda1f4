// One group on the host's page. It is changed in place, so that a button keeps the focus, and
// never vanishes in the middle of a click.

import { Countdown } from "../common/countdown.js";
import { byId, element, fill, setText } from "../common/dom.js";
import { clock, money, points, price, putTexts, text } from "../common/texts.js";
import { EXTRA_SECONDS } from "./actions.js";
import { isAwaitedPerson, isFree, onPress, setEnabled } from "./controls.js";

function fromTemplate(id) {
  const node = byId(id).content.firstElementChild.cloneNode(true);
  putTexts(node);
  return node;
}

export class GroupCard {
  constructor(group, actions) {
    this.group = group;
    this.actions = actions;
    this.node = fromTemplate("group-template");
    this.seatRows = [];
    this.budget = null;
    this.countdown = new Countdown((seconds) => {
      setText(this.part(".clock"), seconds === null ? "" : clock(seconds));
    });

    setText(this.part("h2"), text("group", { group }));
    this.node.setAttribute("aria-label", text("group", { group }));
    setText(this.part(".extend"), text("host-extend", { seconds: EXTRA_SECONDS }));
    onPress(this.part(".extend"), () => actions.send("extend", { group, seconds: EXTRA_SECONDS }));
    onPress(this.part(".fill-all"), () => actions.send("fill", { group }));
    onPress(this.part(".retry"), () => this.retry());
  }

  part(selector) {
    return this.node.querySelector(selector);
  }

  /** Draw the group, from the room's part of the view and the host's. */
  update(view, groupView, hostGroup) {
    const { status, prices } = groupView;
    this.budget = view.host.budget;
    this.node.dataset.status = status;
    setText(this.part(".status"), text(`status-${status}`));
    this.countdown.set(groupView.seconds_left, groupView.paused);

    const period = Math.min(groupView.period, view.periods);
    const progress = [];
    if (status !== "filling") progress.push(text("period-of", { period, periods: view.periods }));
    const lastPrice = prices.at(-1) ?? null;
    const volume = groupView.volumes.at(-1);
    if (lastPrice !== null) {
      progress.push(`${volume === 0 ? text("quote") : text("price")} ${price(lastPrice)}`);
    }
    if (volume) progress.push(text("volume-count", { volume }));
    setText(this.part(".progress"), progress.join(" · "));

    hostGroup.seats.forEach((seat, index) => {
      if (!this.seatRows[index]) {
        this.seatRows[index] = new SeatRow(this.group, this.actions, view.host.substitutes);
        this.part(".seats").append(this.seatRows[index].node);
      }
      this.seatRows[index].update(seat, status, hostGroup.failed_seats.includes(seat.seat));
    });

    this.part(".group-buttons").hidden = status === "filling" || status === "finished";
    setEnabled(this.part(".extend"), groupView.seconds_left !== null);
    setEnabled(this.part(".fill-all"), hostGroup.seats.some(isAwaitedPerson));
    this.part(".stop").hidden = hostGroup.problem === null;
    setText(this.part(".stop-reason"), hostGroup.problem ?? "");
  }

  /** Carry on after a stop. The budget may have been its cause, so offer to double that. */
  retry() {
    const { group, budget } = this;
    if (!budget) return this.actions.send("retry", { group });
    const raiseLabel = text("host-retry-with", { budget: money(2 * budget, "USD") });
    const question = text("host-ask-retry", { budget: money(budget, "USD") });
    return this.actions.askAndSend("retry", question, [
      { label: text("host-retry"), value: { group } },
      { label: raiseLabel, value: { group, budget: 2 * budget } },
    ]);
  }
}

class SeatRow {
  constructor(group, actions, substitutes) {
    this.node = fromTemplate("seat-template");
    this.seat = null;
    const place = () => ({ group, seat: this.seat.seat });
    onPress(this.node.querySelector(".fill"), () => actions.send("fill", place()));
    onPress(this.node.querySelector(".free"), () => {
      const question = text("host-ask-free", { name: this.seat.name });
      actions.askAndSend("free", question, [{ label: text("host-free"), value: place() }]);
    });
    onPress(this.node.querySelector(".replace"), () => {
      const choices = substitutes.map((name) => ({
        label: name,
        value: { ...place(), with: name },
      }));
      actions.askAndSend("replace", text("host-ask-replace"), choices);
    });
  }

  update(seat, groupStatus, hasFailed) {
    this.seat = seat;
    const part = (selector) => this.node.querySelector(selector);
    const isPerson = seat.kind === "person";
    const holder = isFree(seat) ? text("host-free-seat") : (seat.name ?? seat.title);
    setText(part(".seat-number"), String(seat.seat));
    setText(part("bdi"), holder);
    part("bdi").classList.toggle("muted", seat.name === null);
    this.node.classList.toggle("awaited", seat.waited_for);
    fill(part(".tags"), tagsOf(seat, groupStatus), (tags) =>
      tags.map(([tone, words]) => element("span", tone, words)),
    );

    part(".seat-buttons").hidden = groupStatus === "finished" || !(isPerson || hasFailed);
    part(".fill").classList.toggle("absent", !isAwaitedPerson(seat));
    const isReplaceable = isFree(seat) || (hasFailed && !isPerson);
    part(".replace").hidden = !isReplaceable;
    part(".free").hidden = isReplaceable;
    for (const action of this.node.querySelectorAll("button")) {
      action.setAttribute("aria-label", `${action.textContent}: ${holder}`);
    }
  }
}

/** Return what is worth knowing about a seat, as pairs of a tone and words. */
function tagsOf(seat, groupStatus) {
  const isNeeded = seat.name !== null && groupStatus !== "finished";
  const tags = [];
  if (seat.kind !== "person") tags.push(["muted", text(`kind-${seat.kind}`)]);
  if (seat.waited_for) tags.push(["warning", text("host-waited-for")]);
  if (isNeeded && !seat.connected) tags.push(["bad", text("host-offline")]);
  if (isNeeded && seat.away) tags.push(["bad", text("host-away")]);
  if (seat.fill_ins > 0) tags.push(["muted", text("host-fill-ins", { count: seat.fill_ins })]);
  if (groupStatus !== "filling") {
    tags.push(["muted", text("points-count", { points: points(seat.points) })]);
  }
  return tags;
}
