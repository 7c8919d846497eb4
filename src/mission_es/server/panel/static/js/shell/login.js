// The login page. The address that was asked for opens after logging in, by whichever way.

import { Refusal, loadIdentity, logIn } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { every } from "../core/polling.js";
import { link } from "../core/route.js";
import { read, write } from "../core/storage.js";
import { actionButton, perform } from "../parts/action.js";
import { empty, field, refusalAlert } from "../parts/widgets.js";

const WANTED = "mission.wanted";
const WANTED_FOR_MS = 30 * 60_000;
const RECHECK_MS = 2_000;

/** Where a one-time link leads. It often opens in a new tab, so the address is kept in storage. */
export function takeWantedAddress() {
  const wanted = read(WANTED);
  write(WANTED, null);
  return Date.now() - wanted?.at < WANTED_FOR_MS ? wanted.address : link("/");
}

export class LoginPage {
  constructor(root, signal) {
    document.title = "Log in · mission";
    this.errorBox = h("div");
    root.replaceChildren(
      h(
        "div.page.narrow",
        h(
          "div.card",
          empty(
            "lock",
            "Log in with a one-time link",
            h("p", "Run this in a terminal, and open the link that it prints."),
            h("code.command", "mission panel"),
            this.errorBox,
          ),
          h(
            "form.token",
            { onsubmit: (event) => this.#submit(event) },
            field(
              "Or use an owner's token",
              h("input", { name: "token", type: "password", required: true, autocomplete: "off" }),
            ),
            actionButton("log in", "Log in"),
          ),
        ),
      ),
    );
    // The link may be opened in another tab, whose login this one shares.
    every(RECHECK_MS, signal, () =>
      loadIdentity().catch((error) => error instanceof Refusal || Promise.reject(error)),
    );
  }

  navigate() {
    if (location.hash.length > link("/").length) {
      write(WANTED, { address: location.hash, at: Date.now() });
    }
  }

  showRefusal(refusal) {
    update(this.errorBox, refusalAlert(refusal));
  }

  #submit(event) {
    event.preventDefault();
    const enter = async () => {
      await logIn(event.target.elements.token.value);
      takeWantedAddress();
      await loadIdentity();
    };
    perform("log in", enter, (refusal) => this.showRefusal(refusal));
  }
}
