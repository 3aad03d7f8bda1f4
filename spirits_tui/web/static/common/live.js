// The connection that brings a page its view. It mends itself after lost Wi-Fi, a locked phone or a
// restarted server. Where a proxy lets no WebSocket through, it asks over HTTP instead.

import { Refusal, request, retryDelay } from "./api.js";

const HEARTBEAT_MS = 10000;
const REPLY_PATIENCE_MS = 6000;
const WAKING_PATIENCE_MS = 2000;
const POLL_MS = 1500;
const FINAL_REFUSALS = ["bad-token", "forbidden", "removed"];

export class Live {
  /** The listeners:
        onView(view)        the whole view, on every connection and every change
        onTrouble(failure)  why the server is out of reach, or null once it is back
        onRefusal(refusal)  an answer was refused
        onShutOut(refusal)  the token is no good, and the connection has ended for good */
  constructor(token, listeners) {
    this.token = token;
    this.listeners = listeners;
    this.socket = null;
    this.isSocketReady = false;
    this.isClosed = false;
    this.failures = 0;
    this.viewCount = 0;
    this.retryTimer = null;
    this.silenceTimer = null;

    // A phone ends the connections of a page in the background, and does not tell the page.
    const wake = () => document.hidden || this.wake();
    document.addEventListener("visibilitychange", wake);
    addEventListener("pageshow", wake);
    addEventListener("online", wake);
    setInterval(() => this.ping(REPLY_PATIENCE_MS), HEARTBEAT_MS);
    this.connect();
  }

  /** Send an answer once. Only a later view shows whether it arrived. */
  async sendAnswer({ period, forecasts, orders, message }) {
    if (this.isSocketReady) {
      this.socket.send(JSON.stringify({ type: "answer", period, forecasts, orders, message }));
      this.expectReply(REPLY_PATIENCE_MS);
      return;
    }
    try {
      await this.requestView("api/answer", { period, forecasts, orders, message });
    } catch (failure) {
      if (failure instanceof Refusal) this.listeners.onRefusal(failure);
    }
  }

  /** Ask over HTTP for something whose reply is a view. */
  async requestView(path, body) {
    const countBefore = this.viewCount;
    const view = await request(path, { token: this.token, body });
    // The socket brings every change in order, and a reply that was overtaken may be out of date.
    if (!this.isSocketReady && this.viewCount === countBefore) this.deliver(view);
  }

  close() {
    this.isClosed = true;
    this.dropSocket();
  }

  connect() {
    if (this.isClosed) return;
    this.dropSocket();
    const address = new URL("api/live", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = new WebSocket(address);
    socket.onopen = () => socket.send(JSON.stringify({ token: this.token }));
    socket.onmessage = (event) => this.receive(JSON.parse(event.data));
    socket.onclose = () => this.recover();
    this.socket = socket;
    this.expectReply(REPLY_PATIENCE_MS);
  }

  dropSocket() {
    clearTimeout(this.retryTimer);
    this.stopExpecting();
    this.isSocketReady = false;
    if (!this.socket) return;
    this.socket.onopen = this.socket.onmessage = this.socket.onclose = null;
    this.socket.close();
    this.socket = null;
  }

  receive(message) {
    this.stopExpecting();
    if (message.type === "pong") return;
    if (message.type !== "error") {
      this.isSocketReady = true;
      this.deliver(message);
    } else if (FINAL_REFUSALS.includes(message.error)) {
      this.shutOut(new Refusal(message));
    } else if (this.isSocketReady) {
      this.listeners.onRefusal?.(new Refusal(message));
    } else {
      this.recover();
    }
  }

  deliver(view) {
    if (this.isClosed) return;
    this.viewCount += 1;
    this.failures = 0;
    this.listeners.onTrouble(null);
    this.listeners.onView(view);
  }

  /** After losing the socket, get the view over HTTP if that works, and then try a new socket. */
  async recover() {
    this.dropSocket();
    let delay = POLL_MS;
    try {
      await this.requestView("api/state");
    } catch (failure) {
      if (this.isSocketReady || this.isClosed) return;
      if (FINAL_REFUSALS.includes(failure.code)) return this.shutOut(failure);
      this.failures += 1;
      this.listeners.onTrouble(failure);
      delay = retryDelay(this.failures);
    }
    // The page may have woken and connected while the request was under way.
    if (this.socket) return;
    clearTimeout(this.retryTimer);
    this.retryTimer = setTimeout(() => this.connect(), delay);
  }

  shutOut(refusal) {
    this.close();
    this.listeners.onTrouble(null);
    this.listeners.onShutOut(refusal);
  }

  wake() {
    if (!this.socket) return this.connect();
    if (!this.isSocketReady) return;
    this.stopExpecting();
    this.ping(WAKING_PATIENCE_MS);
  }

  ping(patience) {
    if (!this.isSocketReady) return;
    this.socket.send(JSON.stringify({ type: "ping" }));
    this.expectReply(patience);
  }

  /** Give the socket up unless something comes over it in time. */
  expectReply(patience) {
    this.silenceTimer ??= setTimeout(() => this.recover(), patience);
  }

  stopExpecting() {
    clearTimeout(this.silenceTimer);
    this.silenceTimer = null;
  }
}
