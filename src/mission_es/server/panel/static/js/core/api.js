// Requests to the server. Each response also updates `session`: the connection and the login.

import { csrfToken, loadCsrfToken, storeCsrfToken } from "./csrf.js";
import { query } from "./route.js";

export class Refusal extends Error {
  constructor(code, message, transient = false) {
    super(message);
    this.code = code;
    /** Whether the same request may succeed if it is retried. */
    this.transient = transient;
  }
}

/**
 * Fires "change". `me` is undefined until it is known, and null without a login.
 * `connectionError` says why the server can't be used at the moment.
 */
export const session = Object.assign(new EventTarget(), { me: undefined, connectionError: null });

function updateSession(changes) {
  if (Object.entries(changes).every(([name, value]) => session[name] === value)) return;
  Object.assign(session, changes).dispatchEvent(new Event("change"));
}

const NO_ANSWER = "The engine does not answer.";
const NO_STORE = "The engine can't write to its store.";
const STALE_LOGIN = "This login can change nothing here. `mission panel` gives a new link.";
const UNSURE = "No reply came, so this may or may not have been done.";

const HEARTBEAT_MS = 1_500;
const HEARTBEAT_TIMEOUT_MS = 4_000;
const GIVE_UP_MS = 20_000;

let heardAt = performance.now();
/** Aborts every open request, once the server has been silent for too long. */
let connection = new AbortController();

async function request(path, { timeout, ...options }, read = (response) => response.json()) {
  let problem;
  try {
    const signal = AbortSignal.any([connection.signal, timeout, options.signal].filter(Boolean));
    const response = await fetch(`/v1${path}`, { ...options, signal });
    heardAt = performance.now();
    if (response.ok) {
      const answer = await read(response);
      updateSession({ connectionError: null });
      return answer;
    }
    const detail = `The server answered ${response.status}.`;
    problem = { detail, ...(await response.json().catch(() => ({}))), status: response.status };
  } catch (error) {
    if (options.signal?.aborted) throw error;
    updateSession({ connectionError: NO_ANSWER });
    throw new Refusal("away", options.method ? UNSURE : NO_ANSWER, true);
  }
  const transient = problem.status > 500;
  updateSession({ connectionError: transient ? problem.detail : null });
  if (problem.status === 401 && !options.method) updateSession({ me: null });
  const refusal = new Refusal(problem.code, problem.detail, transient);
  throw Object.assign(refusal, { followUp: problem.follow_up });
}

/** A frozen server looks just like a long poll without news, so ask a quiet one if it is there. */
async function heartbeat() {
  const isQuiet = performance.now() - heardAt > HEARTBEAT_MS;
  if (document.hidden) heardAt = performance.now() - HEARTBEAT_MS;
  else if (isQuiet || session.connectionError) {
    try {
      const { ok } = await fetch("/readyz", { signal: AbortSignal.timeout(HEARTBEAT_TIMEOUT_MS) });
      heardAt = performance.now();
      updateSession({ connectionError: ok ? null : (session.connectionError ?? NO_STORE) });
    } catch {
      const silentMs = performance.now() - heardAt;
      if (silentMs > HEARTBEAT_MS) updateSession({ connectionError: NO_ANSWER });
      if (silentMs > GIVE_UP_MS) {
        connection.abort();
        connection = new AbortController();
      }
    }
  }
  setTimeout(heartbeat, HEARTBEAT_MS / 2);
}

heartbeat();

export function get(path, parameters = {}, signal) {
  // A long poll that outlasts its `wait` has lost its connection, even if the server is well.
  const isLongPoll = parameters.wait && parameters.after;
  const timeout = isLongPoll && AbortSignal.timeout(parameters.wait * 1_000 + GIVE_UP_MS);
  return request(path + query(parameters), { signal, timeout });
}

export const getFile = (path, parameters) =>
  request(path + query(parameters), {}, (response) => response.blob());

export async function send(path, body, { method = "POST", headers } = {}) {
  const file = body instanceof Blob;
  const attempt = () =>
    request(path, {
      method,
      body: file ? body : body && JSON.stringify(body),
      headers: {
        "Content-Type": file ? "application/jsonl" : "application/json",
        "X-CSRF-Token": csrfToken() ?? "",
        ...headers,
      },
    });
  const sender = session.me;
  try {
    return await attempt();
  } catch (error) {
    if (error.code !== "unauthenticated" || headers?.Authorization) throw error;
    // Another tab may have logged in anew, which changes the token.
    await loadIdentity();
    if (session.me !== sender) throw error;
    return attempt().catch((again) => {
      if (again.code === "unauthenticated") again.message = STALE_LOGIN;
      throw again;
    });
  }
}

/** `secret` is the code of a one-time link, or an owner's token. */
export async function logIn(secret) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(secret.trim())}` };
  await storeCsrfToken((await send("/login", null, { headers })).csrf_token);
}

export async function logOut() {
  await send("/login", null, { method: "DELETE" });
  updateSession({ me: null });
}

export async function loadIdentity() {
  const [identity] = await Promise.all([get("/me"), loadCsrfToken()]);
  const me = csrfToken() ? identity : null;
  if (JSON.stringify(me) !== JSON.stringify(session.me)) updateSession({ me });
}

export const missionPath = (id, rest = "") => `/missions/${encodeURIComponent(id)}${rest}`;

export const panelPath = (source, rest) => `/panel/${encodeURIComponent(source)}/${rest}`;
