// A question that must be answered before something is sent.

import { button, element } from "./dom.js";

let openDialog = null;

/** Ask, and return the `value` of the choice that was made, or null for the way out.

    The way out has the focus, so that pressing Enter twice never confirms anything. */
export function ask(question, choices, wayOut) {
  withdrawQuestion();
  return new Promise((resolve) => {
    const dialog = element("dialog", "ask");
    let chosenValue = null;
    const choiceButtons = choices.map(({ label, value }) =>
      button("primary", label, () => {
        chosenValue = value;
        dialog.close();
      }),
    );
    const wayOutButton = button("", wayOut, () => dialog.close());
    wayOutButton.autofocus = true;

    dialog.setAttribute("role", "alertdialog");
    dialog.setAttribute("aria-label", question);
    dialog.append(element("p", "", question), ...choiceButtons, wayOutButton);
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(chosenValue);
    });
    document.body.append(dialog);
    dialog.showModal();
    openDialog = dialog;
  });
}

/** Close the open question, if there is one, as if the way out had been chosen. */
export function withdrawQuestion() {
  openDialog?.close();
  openDialog = null;
}
