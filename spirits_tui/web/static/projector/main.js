// The projector's page. It draws only what the whole room may see, and never a view's `host` part.

import { watchClass } from "../common/class-page.js";
import { Countdown } from "../common/countdown.js";
import { byId, setText, showScreen } from "../common/dom.js";
import { clock, text } from "../common/texts.js";
import { Deck } from "./deck.js";
import { drawLobby, shortAddress } from "./lobby.js";
import { pricesSlide } from "./prices.js";
import { comparisonSlides, leaderboardSlides } from "./results.js";
import { seatSlides } from "./seats.js";

const TAB_BY_STAGE = {
  prices: "prices",
  fundamental: "prices",
  seats: "seats",
  results: "leaderboard",
};

class Projector {
  constructor(facts) {
    this.facts = facts;
    this.stage = null;
    this.deck = new Deck();
    this.countdown = new Countdown((seconds) => {
      setText(byId("clock"), seconds === null ? "" : clock(seconds));
    });
    const chartOptions = { label: text("projector-chart"), legend: false };
    this.pricesChart = SpiritsChart.create(byId("prices-chart"), chartOptions);
    this.seatChart = SpiritsChart.create(byId("seat-chart"), chartOptions);
  }

  draw(view) {
    if (view.phase === "lobby") {
      drawLobby(view);
      showScreen("lobby");
      return;
    }
    showScreen("show");
    const isPlaying = view.phase === "playing";
    byId("paused").hidden = !(isPlaying && view.paused);
    byId("late-address").hidden = !isPlaying;
    setText(byId("short-address"), shortAddress(view.join_url));
    const isClockStopped = view.groups.every((group) => group.paused || !group.seconds_left);
    this.countdown.set(sharedSecondsLeft(view), isClockStopped);

    const hasRevealed = view.stage !== this.stage;
    this.stage = view.stage;
    this.deck.update(this.slidesOf(view), hasRevealed ? TAB_BY_STAGE[view.stage] : null);
  }

  slidesOf(view) {
    const revealedGroups = view.groups.filter((group) => group.seats && group.prices.length);
    return [
      pricesSlide(view, this.facts, this.pricesChart),
      ...revealedGroups.flatMap((group) => seatSlides(view, group, this.seatChart)),
      ...leaderboardSlides(view.leaderboard ?? []),
      ...comparisonSlides(view),
    ];
  }
}

/** Return the time left if one clock holds for the whole room, and otherwise null. */
function sharedSecondsLeft(view) {
  if (!view.in_step && view.groups.length > 1) return null;
  const clocks = view.groups.map((group) => group.seconds_left).filter((left) => left !== null);
  return clocks.length ? Math.max(...clocks) : null;
}

watchClass((_, welcome) => {
  const projector = new Projector(welcome.facts);
  return (view) => projector.draw(view);
});
