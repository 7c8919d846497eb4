// Requests to the server, and what their fate says about the connection and the login.

import { query } from "./route.js";

export class Refusal extends Error {
  constructor(code, message, passing = false) {
    super(message);
    this.code = code;
    /** The same request may work in a moment. */
    this.passing = passing;
  }
}

/** Fires "change". `me` is null without a login. `trouble` is why the server is of no use now. */
export const session = Object.assign(new EventTarget(), { me: undefined, trouble: null });

function report(changes) {
  if (Object.entries(changes).every(([name, value]) => session[name] === value)) return;
  Object.assign(session, changes).dispatchEvent(new Event("change"));
}

const CSRF = "mission.csrf";
const AWAY = "The engine does not answer.";

async function request(path, options, read = (response) => response.json()) {
  let problem;
  try {
    const response = await fetch(`/v1${path}`, options);
    if (response.ok) {
      const answer = await read(response);
      report({ trouble: null });
      return answer;
    }
    const detail = `The server answered ${response.status}.`;
    problem = { detail, ...(await response.json().catch(() => ({}))), status: response.status };
  } catch (error) {
    if (options.signal?.aborted) throw error;
    problem = { status: 503, code: "away", detail: AWAY };
  }
  const passing = problem.status > 500;
  report({ trouble: passing ? problem.detail : null });
  if (problem.status === 401) report({ me: null });
  throw new Refusal(problem.code, problem.detail, passing);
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
  report({ me: null });
}

export const identify = async () => report({ me: await get("/me") });

export const missionPath = (id, rest = "") => `/missions/${encodeURIComponent(id)}${rest}`;

export const panelPath = (source, rest) => `/panel/${encodeURIComponent(source)}/${rest}`;
