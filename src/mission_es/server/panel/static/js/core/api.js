// Requests to the server. Each response also updates `session`: the connection and the login.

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

const CSRF = "mission.csrf";
const NO_ANSWER = "The engine does not answer.";

async function request(path, options, read = (response) => response.json()) {
  let problem;
  try {
    const response = await fetch(`/v1${path}`, options);
    if (response.ok) {
      const answer = await read(response);
      updateSession({ connectionError: null });
      return answer;
    }
    const detail = `The server answered ${response.status}.`;
    problem = { detail, ...(await response.json().catch(() => ({}))), status: response.status };
  } catch (error) {
    if (options.signal?.aborted) throw error;
    problem = { status: 503, code: "away", detail: NO_ANSWER };
  }
  const transient = problem.status > 500;
  updateSession({ connectionError: transient ? problem.detail : null });
  if (problem.status === 401) updateSession({ me: null });
  throw new Refusal(problem.code, problem.detail, transient);
}

export const get = (path, parameters = {}, signal) => request(path + query(parameters), { signal });

export const getText = (path, parameters, signal) =>
  request(path + query(parameters), { signal }, (response) => response.text());

export const getFile = (path, parameters) =>
  request(path + query(parameters), {}, (response) => response.blob());

export function send(path, body, { method = "POST", headers } = {}) {
  const file = body instanceof Blob;
  return request(path, {
    method,
    body: file ? body : body && JSON.stringify(body),
    headers: {
      "Content-Type": file ? "application/jsonl" : "application/json",
      "X-CSRF-Token": localStorage.getItem(CSRF) ?? "",
      ...headers,
    },
  });
}

/** `secret` is the code of a one-time link, or an owner's token. */
export async function logIn(secret) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(secret.trim())}` };
  localStorage.setItem(CSRF, (await send("/login", null, { headers })).csrf_token);
}

export async function logOut() {
  await send("/login", null, { method: "DELETE" });
  localStorage.removeItem(CSRF);
  updateSession({ me: null });
}

export const loadIdentity = async () => updateSession({ me: await get("/me") });

export const missionPath = (id, rest = "") => `/missions/${encodeURIComponent(id)}${rest}`;

export const panelPath = (source, rest) => `/panel/${encodeURIComponent(source)}/${rest}`;
