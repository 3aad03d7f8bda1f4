// Remembers the seats that were taken in this browser, and which of them is this tab's.
//
// A reload finds the tab's seat. A new tab finds the browser's seats, so a student who scans the
// code again is led back, while a teacher can still choose to take one seat in each tab.

import { browserStore, tabStore } from "../common/storage.js";

export class Seats {
  /** People who share a computer have different outside ids, and never see each other's seats. */
  constructor(classId, outsideId) {
    this.prefix = `${classId}:${outsideId ?? ""}`;
  }

  /** Return this tab's seat, as { name, token }, or null. */
  ofThisTab() {
    return tabStore.get(`${this.prefix}:seat`);
  }

  ofThisBrowser() {
    return browserStore.get(`${this.prefix}:seats`) ?? [];
  }

  keep(seat) {
    tabStore.set(`${this.prefix}:seat`, seat);
    browserStore.set(`${this.prefix}:seats`, [...this.otherThan(seat), seat]);
  }

  forget(seat) {
    tabStore.set(`${this.prefix}:seat`, null);
    browserStore.set(`${this.prefix}:seats`, this.otherThan(seat));
  }

  otherThan(seat) {
    return this.ofThisBrowser().filter((other) => other.token !== seat.token);
  }

  /** Return the secret by which the server knows a repeated join, if the first reply was lost. */
  joinKey() {
    let key = browserStore.get(`${this.prefix}:key`);
    if (!key) {
      const bytes = crypto.getRandomValues(new Uint8Array(16));
      key = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
      browserStore.set(`${this.prefix}:key`, key);
    }
    return key;
  }

  /** Drop the key once it has given a seat, so that the next person gets another. */
  dropJoinKey() {
    browserStore.set(`${this.prefix}:key`, null);
  }
}
