// Counts down from the seconds that the last view gave, so the device's clock need not be right.

const TICK_MS = 250;

export class Countdown {
  /** `onChange` is given the whole seconds that are left, or null when there is no deadline. */
  constructor(onChange) {
    this.onChange = onChange;
    this.shown = undefined;
    this.set(null, false);
    setInterval(() => this.tick(), TICK_MS);
  }

  set(secondsLeft, isStopped) {
    this.secondsAtStart = secondsLeft;
    this.isStopped = isStopped;
    // Unlike performance.now(), this keeps counting while a phone sleeps.
    this.startedAt = Date.now();
    this.tick();
  }

  tick() {
    let seconds = null;
    if (this.secondsAtStart !== null) {
      const elapsed = this.isStopped ? 0 : (Date.now() - this.startedAt) / 1000;
      seconds = Math.max(0, Math.ceil(this.secondsAtStart - elapsed));
    }
    if (seconds === this.shown) return;
    this.shown = seconds;
    this.onChange(seconds);
  }
}
