// Shows one slide at a time, and moves between them by tabs, keys or a presenter's remote control.
//
// A slide is { tab, headline, subline?, group?, draw() }. `tab` is the id of its section.

import { button, byId, fill, setText } from "../common/dom.js";
import { text } from "../common/texts.js";

const STEP_BY_KEY = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };
const GROUP_STEP_BY_KEY = { ArrowDown: 1, ArrowUp: -1 };

export class Deck {
  constructor() {
    this.slides = [];
    this.index = 0;
    byId("previous").addEventListener("click", () => this.show(this.index - 1));
    byId("next").addEventListener("click", () => this.show(this.index + 1));
    addEventListener("keydown", (event) => this.onKey(event));
  }

  /** Take the slides of a new view. Go to the first of `tab` if it is given, or else stay. */
  update(slides, tab) {
    this.slides = slides;
    if (tab) this.showTab(tab);
    else this.show(this.index);
  }

  onKey(event) {
    if (this.slides.length === 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in STEP_BY_KEY) this.show(this.index + STEP_BY_KEY[event.key]);
    if (event.key in GROUP_STEP_BY_KEY) this.stepGroup(GROUP_STEP_BY_KEY[event.key]);
  }

  stepGroup(step) {
    const groups = [...new Set(this.slides.map((slide) => slide.group).filter(Boolean))];
    const { group } = this.slides[this.index];
    const wanted = group && groups[groups.indexOf(group) + step];
    if (wanted) this.show(this.slides.findIndex((slide) => slide.group === wanted));
  }

  showTab(tab) {
    this.show(this.slides.findIndex((slide) => slide.tab === tab));
  }

  show(index) {
    this.index = Math.max(0, Math.min(index, this.slides.length - 1));
    const slide = this.slides[this.index];
    setText(byId("headline"), slide.headline);
    setText(byId("subline"), slide.subline ?? "");
    byId("subline").classList.toggle("fundamental-key", Boolean(slide.hasFundamentalKey));
    for (const section of document.querySelectorAll(".slide")) {
      section.hidden = section.id !== slide.tab;
    }
    slide.draw();
    this.drawTabs(slide.tab);
  }

  drawTabs(currentTab) {
    const tabs = [...new Set(this.slides.map((slide) => slide.tab))];
    byId("slides").hidden = this.slides.length < 2;
    fill(byId("slide-tabs"), tabs, () =>
      tabs.map((tab) => button("", text(`slide-${tab}`), () => this.showTab(tab))),
    );
    tabs.forEach((tab, index) => {
      byId("slide-tabs").children[index].setAttribute("aria-current", tab === currentTab);
    });
    byId("previous").setAttribute("aria-disabled", this.index === 0);
    byId("next").setAttribute("aria-disabled", this.index === this.slides.length - 1);
  }
}
