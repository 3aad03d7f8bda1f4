// The participant's page: find a seat, then draw each view that the server sends.

import { fetchWelcome } from "../common/api.js";
import { byId, setText, showScreen } from "../common/dom.js";
import { Live } from "../common/live.js";
import { failureText, number, text, useTexts } from "../common/texts.js";
import { showTrouble } from "../common/trouble.js";
import { announce } from "./announce.js";
import { drawCompletion, drawDebrief } from "./ending.js";
import { useGame } from "./games.js";
import { drawNews } from "./history.js";
import { drawInformation } from "./information.js";
import { putInstructions } from "./instructions.js";
import { Joining } from "./joining.js";
import { fitAboveKeyboard } from "./keyboard.js";
import { Seats } from "./seats.js";

class SeatPage {
  constructor(welcome, game, seats, seat) {
    this.game = game;
    this.seats = seats;
    this.seat = seat;
    this.view = null;
    this.live = new Live(seat.token, {
      onView: (view) => this.draw(view),
      onRefusal: (refusal) => this.entry.onRefusal(refusal),
      onShutOut: (refusal) => this.leave(refusal),
      onTrouble: (failure) => {
        // Someone who has finished has nothing to lose when the host shuts the class down.
        showTrouble(this.view?.status === "finished" ? null : failure);
        if (failure) this.entry.outbox.onTrouble();
      },
    });
    this.desk = new game.Desk(welcome.facts);
    this.entry = new game.Entry(seat.token, this.live, welcome.facts);

    const { timeout } = welcome.facts;
    if (timeout) {
      setText(byId("lobby-timeout"), text("lobby-timeout", { seconds: number(timeout) }));
    }
  }

  draw(view) {
    if (view.status === "removed") return this.leave({ code: "removed" });
    const previous = this.view;
    this.view = view;
    // A teacher who tries several seats can tell the tabs apart.
    document.title = `${view.name} · ${text("title")}`;
    for (const node of document.querySelectorAll(".own-name")) setText(node, view.name);
    for (const node of document.querySelectorAll(".own-group")) {
      setText(node, text("group", { group: view.group }));
    }
    if (view.status === "lobby") return showScreen("lobby");

    const isFirstSight = byId("market").hidden;
    byId("market").dataset.status = view.status;
    showScreen("market");
    this.desk.update(view);
    this.entry.update(view);
    drawNews(view);
    this.game.drawHistory(view);
    drawInformation(view);
    drawCompletion(view);
    drawDebrief(view, this.game.resultCards);

    if (view.status !== "finished") {
      if (isFirstSight) this.entry.focus();
    } else if (previous?.status !== "finished") {
      byId("completion").querySelector("h2").focus();
    } else if (view.debrief && view.debrief.stage !== previous.debrief?.stage) {
      announce(text("debrief-news"));
    }
  }

  leave(refusal) {
    this.live.close();
    this.entry.outbox.stopResending();
    for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
    showGone(failureText(refusal));
    byId("join-again").hidden = false;
    byId("join-again").onclick = () => {
      this.seats.forget(this.seat);
      location.reload();
    };
  }
}

function showGone(reason) {
  setText(byId("gone-reason"), reason);
  showScreen("gone");
}

async function main() {
  // The scripts send every form's contents. The browser's own way would leave the page.
  document.addEventListener("submit", (event) => event.preventDefault());
  fitAboveKeyboard();
  const welcome = await fetchWelcome();
  const game = useGame(welcome.facts.game);
  useTexts(welcome);
  putInstructions(welcome);

  const parameter = welcome.outside_id_parameter;
  const outsideId = parameter && new URLSearchParams(location.search).get(parameter);
  if (parameter && !outsideId) return showGone(failureText({ code: "outside-id-needed" }));

  const seats = new Seats(welcome.class_id, outsideId);
  const seat = seats.ofThisTab() ?? (await new Joining(welcome, seats, outsideId).findSeat());
  new SeatPage(welcome, game, seats, seat);
}

main();
