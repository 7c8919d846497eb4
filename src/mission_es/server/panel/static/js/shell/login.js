// The login page. It leaves the URL alone, so that the linked page opens after logging in.

import { Refusal, loadIdentity, logIn } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { empty, field, refusalAlert } from "../parts/widgets.js";

export class LoginPage {
  constructor(root) {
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
            h("button.button", "Log in"),
          ),
        ),
      ),
    );
  }

  showRefusal(refusal) {
    update(this.errorBox, refusalAlert(refusal));
  }

  async #submit(event) {
    event.preventDefault();
    try {
      await logIn(event.target.elements.token.value);
      await loadIdentity();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.showRefusal(error);
    }
  }
}
