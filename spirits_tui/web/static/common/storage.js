// Values that outlast a reload. Where a browser forbids storage, they last as long as the page.

class Store {
  constructor(storageName) {
    this.storageName = storageName;
    this.unsaved = new Map();
  }

  get(key) {
    if (this.unsaved.has(key)) return this.unsaved.get(key);
    try {
      return JSON.parse(window[this.storageName].getItem(`spirits:${key}`));
    } catch {
      return null;
    }
  }

  /** Keep a value, and return whether it will outlast a reload. */
  set(key, value) {
    try {
      window[this.storageName].setItem(`spirits:${key}`, JSON.stringify(value));
      this.unsaved.delete(key);
      return true;
    } catch {
      this.unsaved.set(key, value);
      return false;
    }
  }
}

export const tabStore = new Store("sessionStorage");
export const browserStore = new Store("localStorage");
