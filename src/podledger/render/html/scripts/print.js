// Paper has no buttons, so it gets every environment and card, every row that was searched for,
// and each chart's last step.
import { count, make } from "./pool.js";

/** Beyond so many, drawing the cards would stall the browser, and nobody prints as many pages. */
const MOST_CARDS = 300;

export function prepareForPaper(decks, players, tables, wake) {
  let undo = [];
  addEventListener("beforeprint", () => {
    if (undo.length) return;
    for (const folded of document.querySelectorAll(".findings details:not([open])")) {
      folded.open = true;
      undo.push(() => folded.removeAttribute("open"));
    }
    for (const environment of document.querySelectorAll(".environment")) {
      environment.classList.add("printed");
      undo.push(() => environment.classList.remove("printed"));
    }
    for (const deck of decks) {
      const indexes = [...deck.cards.keys()].slice(0, MOST_CARDS);
      for (const index of indexes) {
        const card = deck.card(index);
        card.classList.add("printed");
        deck.holder.append(card);
        undo.push(() => card.classList.remove("printed"));
      }
      if (indexes.length < deck.cards.length) {
        const text = `These are the first ${MOST_CARDS} of ${count(deck.cards.length)}. Select fewer with -n or -l.`;
        const note = deck.holder.appendChild(make("p", { className: "note" }, text));
        undo.push(() => note.remove());
      }
    }
    wake(document);
    undo.push(...[...players, ...tables].map((part) => part.showWhole()));
  });
  addEventListener("afterprint", () => {
    for (const step of undo) step();
    undo = [];
  });
}
