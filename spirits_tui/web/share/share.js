/* Replays the run that page.py put into this page.

   Every number and sentence arrives already worded, from periods.py and chart_lines.py. Much of it
   was written by models or users, so it only ever goes into text nodes.

   What differs by game is in `SharedGame`, of forecasting.js or trading.js:
     table(now, period)              the table's title, headings, values for a row, and footnote
     paneParts(seat)                 the nodes for a pane's `head`, and for its `body`
     paneResult(seat, period)        a seat's row in words, for a market too large for rows
     show(now, period)               fills any part of the page that only this game has */

(() => {
  "use strict";

  const { byId, element, coloured } = SharedElements;

  async function readRun() {
    const { type, textContent } = byId("data");
    if (type === "application/json") return JSON.parse(textContent);
    const binary = atob(textContent);
    const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).json();
  }

  // The chart

  function chartData(run, period) {
    const { periods, prices, background, forecasts, range, volumes } = run.chart;
    const marks = run.moments.filter((moment) => moment.label);
    const { target } = run.periods[period - 1];
    const quotes = run.periods.flatMap((now, index) => (now.isQuote ? [index + 1] : []));
    const price = { kind: "price", quotes };
    const lines = [
      { ...price, label: "Later prices", values: prices, faded: true, legend: false },
      { ...price, label: "Price", values: prices.slice(0, period) },
      ...background,
      // `range` already holds the forecasts that should stay in view.
      ...forecasts.map((line) => ({
        ...line,
        kind: "forecast",
        values: line.values.slice(0, target),
        scaled: false,
      })),
    ];
    const volume = volumes && { values: volumes.slice(0, period), highest: Math.max(...volumes) };
    return { periods, lines, marks, range, volume, cursor: period, log: byId("log").checked };
  }

  // The commentary

  function showCommentary(run, period) {
    const now = run.periods[period - 1];
    byId("price-name").textContent = now.isQuote ? "Quote" : "Price";
    byId("price").textContent = now.price;
    byId("in-bubble").hidden = !now.inBubble;
    byId("explanation").textContent = now.explanation;
    byId("background").textContent = now.valuation;

    const moment = run.moments.find((candidate) => candidate.period === period);
    byId("moment").textContent = moment?.words ?? "";
  }

  function fillTimeline(run, goTo) {
    for (const { period, words } of run.moments) {
      const button = element("button", { type: "button" }, `Period ${period}`);
      // A fork may not have played its first period yet.
      button.disabled = period > run.periods.length;
      button.onclick = () => {
        goTo(period);
        byId("replay").scrollIntoView();
        byId("scrubber").focus({ preventScroll: true });
      };
      byId("timeline").append(element("li", {}, button, " ", element("span", {}, words)));
    }
    byId("timeline").hidden = run.moments.length === 0;
  }

  // The earnings

  function tableRow(colourNumber, nameParts, values) {
    const name = element("th", { scope: "row", className: "name" }, ...nameParts);
    const cells = values.map((value) => element("td", {}, value));
    return coloured(element("tr", {}, name, ...cells), colourNumber);
  }

  function seatRow(seat, number, values) {
    const name = [element("b", {}, String(number)), " ", element("bdi", {}, seat.name)];
    const row = tableRow(seat.colour, name, values);
    row.cells[0].title = seat.name ?? "";
    row.classList.toggle("leads", Boolean(seat.leads));
    return row;
  }

  function showEarnings(run, period) {
    const now = run.periods[period - 1];
    const { seats, kinds } = now;
    byId("earnings").hidden = !seats;
    if (!seats) return;

    const { title, headings, valuesOf, footnote } = SharedGame.table(now, period);
    let rows;
    if (kinds) {
      rows = kinds.map((kind, index) =>
        tableRow(index + 1, [element("b", { dir: "auto" }, kind.name)], valuesOf(kind)),
      );
    } else {
      rows = seats.map((seat, index) => seatRow(seat, index + 1, valuesOf(seat)));
    }
    const headingCells = headings.map((heading) => element("th", { scope: "col" }, heading));
    headingCells[0].className = "name";

    const table = byId("earnings").querySelector("table");
    // Names that are all the same say nothing, and a phone has no room for them.
    table.classList.toggle("alike", seats.every((seat) => seat.name === seats[0].name));
    table.tHead.replaceChildren(element("tr", {}, ...headingCells));
    table.tBodies[0].replaceChildren(...rows);
    byId("earnings-heading").textContent = title;
    byId("footnotes").textContent = footnote;
  }

  // The panes

  /** One seat's pane. It is kept from period to period, so that its thinking stays open. */
  class Pane {
    constructor(number) {
      this.number = number;
      this.name = element("bdi", {});
      this.forecast = element("p", { className: "forecast" });
      this.body = element("div", {});
      this.words = element("p", { className: "words", dir: "auto" });
      this.calls = element("p", { className: "calls" });
      this.message = element("p", { className: "quoted" });
      this.ownNotes = element("p", { className: "quoted" });
      this.unseen = element("p", { className: "unseen muted small" });
      this.notes = element("p", { className: "notes" });
      this.earnings = element("p", { className: "muted small" });
      this.thinking = element("p", { className: "thinking", dir: "auto", tabIndex: 0 });
      this.details = element("details", {}, element("summary", {}, "Thinking"), this.thinking);

      const seat = element("b", {}, `Seat ${number}`);
      const heading = element("h3", {}, seat, " ", this.name);
      const head = element("div", { className: "pane-head" }, heading, this.forecast);
      const written = [this.calls, this.words, this.unseen, this.message, this.ownNotes];
      const parts = [head, this.body, ...written, this.notes, this.earnings, this.details];
      this.element = element("article", { className: "card pane", id: `seat-${number}` }, ...parts);
    }

    show({ seats, kinds }, period) {
      const seat = seats[this.number - 1];
      coloured(this.element, seat.colour);
      this.name.textContent = seat.holder ?? "";
      const { head, body } = SharedGame.paneParts(seat);
      const badge = seat.badge ? [element("span", { className: "badge" }, seat.badge), " "] : [];
      this.forecast.replaceChildren(...badge, ...head);
      this.body.replaceChildren(...body);
      this.words.textContent = seat.words ?? "";
      this.calls.textContent = (seat.calls ?? []).join("\n");
      this.calls.hidden = !seat.calls;
      showQuoted(this.message, "Message", seat.message);
      showQuoted(this.ownNotes, "Private notes", seat.ownNotes);
      this.unseen.textContent = seat.unseen ?? "";
      this.notes.textContent = (seat.notes ?? []).join("\n");
      this.thinking.textContent = seat.thinking ?? "";
      this.thinking.scrollTop = 0;
      this.details.hidden = !seat.thinking;
      // In a large market, the table has no row for each seat.
      if (kinds) this.earnings.textContent = SharedGame.paneResult(seat, period);
    }
  }

  function showQuoted(node, heading, words) {
    node.hidden = !words;
    node.replaceChildren(element("b", {}, heading), " ", element("bdi", {}, words));
  }

  // The replay

  class Replay {
    constructor(run) {
      this.run = run;
      this.lastPeriod = run.periods.length;
      this.period = this.lastPeriod;
      this.timer = null;
      this.chart = SpiritsChart.create(byId("chart"), {
        label: "Chart of the price and the forecasts by period. The summary describes it.",
        onPick: (period) => this.goTo(period),
      });
      const hasForecasts = run.chart.forecasts.some((line) => line.values.some(Number.isFinite));
      byId("about-lines").hidden = !hasForecasts || Boolean(run.periods[0].kinds);
      this.setPanes(run.firstPanes);
      fillTimeline(run, (period) => this.goTo(period));
      this.connectControls();
      this.followLink();
    }

    setPanes(numbers) {
      this.panes = numbers.map((number) => new Pane(number));
      byId("panes").replaceChildren(...this.panes.map((pane) => pane.element));
      byId("seats").hidden = numbers.length === 0;
      byId("all-panes").hidden = numbers.length === this.run.seatCount;
    }

    connectControls() {
      byId("scrubber").max = this.lastPeriod;
      byId("scrubber").oninput = (event) => this.goTo(event.target.valueAsNumber);
      byId("play").onclick = () => this.playOrPause();
      byId("back").onclick = () => this.goTo(this.period - 1);
      byId("forward").onclick = () => this.goTo(this.period + 1);
      byId("log").onchange = () => this.show();
      byId("pace").onchange = () => this.timer && this.waitForNextPeriod();
      byId("all-panes").textContent = `Show all ${this.run.seatCount} seats`;
      byId("all-panes").onclick = () => {
        this.setPanes(Array.from({ length: this.run.seatCount }, (_, index) => index + 1));
        this.show();
        // The button has gone, so the focus needs a new place.
        byId("seats-heading").focus({ preventScroll: true });
      };
      addEventListener("keydown", (event) => this.onKey(event));
      addEventListener("hashchange", () => this.followLink());
    }

    onKey(event) {
      if (event.altKey || event.ctrlKey || event.metaKey) {
        // Many keyboards need AltGr or Option to type a bracket.
        if (event.metaKey || !"[]".includes(event.key)) return;
      }
      // A control that has the focus keeps the keys that it uses itself.
      const usesSpace = event.target.matches("button, select, summary, [type=checkbox]");
      const usesArrows = event.target.matches("select, [type=range]") || canScroll(event.target);
      const actions = {
        " ": !usesSpace && (() => this.playOrPause()),
        ArrowLeft: !usesArrows && (() => this.goTo(this.period - 1)),
        ArrowRight: !usesArrows && (() => this.goTo(this.period + 1)),
        "[": () => this.jump(-1),
        "]": () => this.jump(1),
        l: () => byId("log").click(),
        L: () => byId("log").click(),
      };
      const action = actions[event.key];
      if (action) {
        event.preventDefault();
        action();
      }
    }

    /** Go to the period that the address ends with, as in `replay.html#12`, if there is one. */
    followLink() {
      const linked = location.hash.match(/^#(\d+)$/);
      this.goTo(linked ? Number(linked[1]) : this.period);
    }

    /** Go to the nearest notable moment before (-1) or after (1) the period in view. */
    jump(direction) {
      const periods = this.run.moments.map((moment) => moment.period);
      if (direction < 0) periods.reverse();
      this.goTo(periods.find((period) => (period - this.period) * direction > 0) ?? this.period);
    }

    goTo(period) {
      this.pause();
      this.period = Math.min(Math.max(period, 1), this.lastPeriod);
      this.show();
    }

    playOrPause() {
      if (this.timer) {
        this.pause();
      } else {
        if (this.period === this.lastPeriod) this.period = 1;
        this.waitForNextPeriod();
      }
      this.show();
    }

    waitForNextPeriod() {
      clearTimeout(this.timer);
      const advance = () => {
        this.period = Math.min(this.period + 1, this.lastPeriod);
        if (this.period === this.lastPeriod) this.pause();
        else this.waitForNextPeriod();
        this.show();
      };
      this.timer = setTimeout(advance, Number(byId("pace").value));
    }

    pause() {
      clearTimeout(this.timer);
      this.timer = null;
    }

    show() {
      const { run, period } = this;
      const now = run.periods[period - 1];
      // A screen reader reads the commentary after each step, but could not keep up with playing.
      byId("commentary").setAttribute("aria-live", this.timer ? "off" : "polite");
      byId("play").textContent = this.timer ? "Pause" : "Play";
      byId("scrubber").value = period;
      const price = `${now.isQuote ? "quote" : "price"} ${now.price}`;
      const position = `Period ${period} of ${run.planned}`;
      byId("scrubber").setAttribute("aria-valuetext", `${position}, ${price}`);
      byId("position").textContent = position;
      byId("seats-heading").textContent = `The seats in period ${period}`;

      this.chart.update(chartData(run, period));
      showCommentary(run, period);
      showEarnings(run, period);
      SharedGame.show(now, period);
      for (const pane of this.panes) pane.show(now, period);
    }
  }

  /** Return whether the arrow keys would scroll this element sideways. */
  function canScroll(node) {
    return node.classList.contains("scrolls") && node.scrollWidth > node.clientWidth;
  }

  readRun().then((run) => {
    byId("no-replay").remove();
    byId("replay").hidden = false;
    new Replay(run);
  });
})();
