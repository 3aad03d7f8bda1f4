// The parts of the participant's page that differ from one game to another.

import { ruleCards } from "./ending.js";
import { Entry } from "./entry.js";
import { ForecastDesk } from "./forecast-desk.js";
import { drawForecasts } from "./history.js";
import { OrderEntry } from "./order-entry.js";
import { TradingDesk } from "./trading-desk.js";
import { drawTurns, tradeCards } from "./trading-record.js";

const GAMES = {
  forecasting: { Desk: ForecastDesk, Entry, drawHistory: drawForecasts, resultCards: ruleCards },
  trading: {
    Desk: TradingDesk,
    Entry: OrderEntry,
    drawHistory: drawTurns,
    resultCards: tradeCards,
  },
};

/** Return a game's parts, after taking out of the page whatever is only for another. */
export function useGame(name) {
  document.body.dataset.playing = name;
  for (const template of document.querySelectorAll("template[data-game]")) {
    if (template.dataset.game === name) template.replaceWith(template.content);
    else template.remove();
  }
  return GAMES[name];
}
