// The host's page: the controls, every group, and who is waited for.

import { watchClass } from "../common/class-page.js";
import { byId, element, fill, setText, showScreen } from "../common/dom.js";
import { text, valuesInTurn } from "../common/texts.js";
import { Actions } from "./actions.js";
import { Controls } from "./controls.js";
import { GroupCard } from "./group-card.js";

const MAX_NAMED_AWAITED = 8;

class HostPage {
  constructor(live) {
    this.actions = new Actions(live);
    this.controls = new Controls(this.actions);
    this.cards = [];
    document.title = `${text("host-title")} · ${text("title")}`;
  }

  draw(view) {
    // The projector's token also gets a view, but one without the host's part.
    if (!view.host) return showScreen("link-invalid");
    showScreen("panel");
    const isPaused = view.paused && view.phase === "playing";
    setText(byId("phase"), isPaused ? text("paused") : text(`phase-${view.phase}`));
    setText(byId("joined"), text("joined-count", view));
    setText(byId("join-link"), view.join_url);
    byId("join-link").href = view.join_url;
    // The address by which this page was reached works from here, and the class's may not.
    byId("projector-link").href = `projector${new URL(view.host.projector_url).hash}`;
    setText(byId("waiting-for"), waitingText(view.host.groups));

    fill(byId("notices"), view.host.notices, (notices) =>
      notices.map((notice) => element("p", "notice foreign", notice)),
    );
    fill(byId("facts"), factsOf(view.host), (facts) =>
      facts.map((fact) => element("li", "foreign", fact)),
    );
    this.controls.update(view);
    view.groups.forEach((group, index) => {
      if (!this.cards[index]) {
        this.cards[index] = new GroupCard(group.number, this.actions);
        byId("groups").append(this.cards[index].node);
      }
      this.cards[index].update(view, group, view.host.groups[index]);
    });
  }
}

function waitingText(groups) {
  const awaited = groups.flatMap((group) => group.seats.filter((seat) => seat.waited_for));
  if (awaited.length === 0) return "";
  const names = awaited.slice(0, MAX_NAMED_AWAITED).map((seat) => {
    const name = seat.name ?? (seat.kind === "person" ? text("host-free-seat") : seat.title);
    // These two marks keep a right-to-left name from reordering the names around it.
    return `\u2068${name}\u2069`;
  });
  const unnamedCount = awaited.length - names.length;
  if (unnamedCount > 0) names.push(text("host-waiting-more", { count: unnamedCount }));
  return text("host-waiting-for", { names: names.join(", ") });
}

function factsOf({ lineup, folder, cost, fundamentals }) {
  const fundamental = valuesInTurn(fundamentals);
  const facts = [
    lineup,
    text("projector-fundamental", { fundamental }),
    text("host-folder", { folder }),
  ];
  if (cost !== null) facts.push(text("host-cost", { cost }));
  return facts;
}

watchClass((live) => {
  const page = new HostPage(live);
  return (view) => page.draw(view);
});
