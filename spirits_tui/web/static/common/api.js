// Requests to the class's server. Paths are relative, so that a reverse proxy's prefix works.

const TIMEOUT_MS = 15000;
const FIRST_RETRY_MS = 400;
const LONGEST_RETRY_MS = 4000;

/** The server understood a request, and said no. Any other error means that it was not reached. */
export class Refusal extends Error {
  constructor({ error, message }) {
    super(message);
    this.code = error;
  }
}

/** Send a request, as a POST if it has a body, and return the reply, by default as JSON. */
export async function request(path, { token, body, read = (reply) => reply.json() } = {}) {
  const headers = {};
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body) headers["Content-Type"] = "application/json";
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), TIMEOUT_MS);
  try {
    const reply = await fetch(path, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers,
      cache: "no-store",
      signal: abort.signal,
    });
    if (reply.ok) return await read(reply);
    const refusal = await reply.json();
    throw refusal.error ? new Refusal(refusal) : new Error(reply.statusText);
  } finally {
    clearTimeout(timer);
  }
}

/** Return how long to wait after so many failures. It is random, so that a class spreads out. */
export function retryDelay(failures) {
  const longest = Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), LONGEST_RETRY_MS);
  return longest * (0.5 + Math.random() / 2);
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Fetch the class's texts, instructions and facts, and keep trying until they come. */
export async function fetchWelcome() {
  for (let failures = 1; ; failures++) {
    try {
      return await request("api/welcome");
    } catch {
      await pause(retryDelay(failures));
    }
  }
}
