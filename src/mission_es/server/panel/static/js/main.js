// The entry point. It picks the page to show from the URL, or the login page without a login.

import { AnalyticsPage } from "./analytics/page.js";
import { loadIdentity, logIn, session } from "./core/api.js";
import "./core/focus.js";
import { retryTransient } from "./core/polling.js";
import { currentRoute } from "./core/route.js";
import { IncidentPage } from "./incident/page.js";
import { ListPage } from "./list/page.js";
import { MissionPage } from "./mission/page.js";
import { dismissError } from "./parts/toast.js";
import { ReviewPage } from "./review/page.js";
import { drawBar } from "./shell/bar.js";
import { LoginPage, takeWantedAddress } from "./shell/login.js";

// A page is constructed with `(root, signal, argument)`. Its `navigate` is called whenever the
// URL's parameters change, and `signal` aborts when the user leaves it.
const PAGES = [
  [/^\/missions\/([^/]+)$/, MissionPage],
  [/^\/missions\/([^/]+)\/review$/, ReviewPage],
  [/^\/analytics$/, AnalyticsPage],
  [/^\/incidents$/, IncidentPage],
  [/^/, ListPage],
];

const root = document.getElementById("page");
const neverAborted = new AbortController().signal;
let shown = null;

function render() {
  const { path, parameters } = currentRoute();
  drawBar(path);
  if (session.me === undefined) return;
  if (shown?.path !== path || shown.me !== session.me) {
    shown?.stop.abort();
    dismissError();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    const stop = new AbortController();
    const [pattern, Page] = PAGES.find(([each]) => each.test(path));
    const page = new (session.me ? Page : LoginPage)(root, stop.signal, path.match(pattern)[1]);
    if (shown) root.focus({ preventScroll: true });
    scrollTo(0, 0);
    shown = { path, me: session.me, stop, page };
  }
  shown.page.navigate?.(parameters);
}

/** Log in with the one-time code in the URL, if any, after removing it from the history. */
async function handleUrl() {
  const code = location.hash.match(/^#login=(.+)/)?.[1];
  if (code) history.replaceState(null, "", takeWantedAddress());
  const refusal = code && (await retryTransient(neverAborted, () => logIn(code)));
  if (code || session.me === undefined) await retryTransient(neverAborted, loadIdentity);
  render();
  if (refusal) shown?.page.showRefusal?.(refusal);
}

addEventListener("hashchange", handleUrl);
session.addEventListener("change", render);
render();
handleUrl();
