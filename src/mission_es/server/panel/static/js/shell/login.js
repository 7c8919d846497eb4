// What somebody without a login sees. The address stays, so a link still leads where it should.

import { Refusal, identify, logIn } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { empty, field, refused } from "../parts/widgets.js";

export class LoginPage {
  constructor(root) {
    document.title = "Log in · mission";
    this.complaint = h("div");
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
            this.complaint,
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

  complain(refusal) {
    update(this.complaint, refused(refusal));
  }

  async #submit(event) {
    event.preventDefault();
    try {
      await logIn(event.target.elements.token.value);
      await identify();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.complain(error);
    }
  }
}
