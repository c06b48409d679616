// A deck shows one of many cards. A card is made, and brought to life, only when it is first shown.
import { button, count, make, setUsable, unfold, unpack } from "./pool.js";

/** Characters of a title that the chooser is sure to have room for. A longer one is written out below it. */
const WIDEST = { phone: 12, desk: 64 };

export class Deck {
  /** `onShow` is called with each card that comes into view, and `onPick` if the reader chose it here. */
  constructor(holder, onShow, onPick) {
    this.holder = holder;
    this.onShow = onShow;
    this.onPick = onPick;
    this.cards = unpack(holder.dataset.cards);
    this.at = 0;
    if (this.cards.length > 1) this.addChooser();
    this.opening = this.indexOf(holder.querySelector(".current").id);
    this.show(this.opening);
  }

  addChooser() {
    this.list = make("select", { ariaLabel: "Details to show" });
    const fill = () => {
      if (this.list.length === this.cards.length) return;
      this.list.replaceChildren(...this.cards.map(([, title]) => new Option(title)));
      this.list.selectedIndex = this.at;
    };
    this.list.onfocus = fill;
    this.list.onpointerdown = fill;
    this.list.onchange = () => this.pick(this.list.selectedIndex);
    this.status = make("span");
    this.back = button("‹", () => this.pick(this.at - 1), { ariaLabel: "Previous details" });
    this.next = button("›", () => this.pick(this.at + 1), { ariaLabel: "Next details" });
    this.holder.prepend(make("div", { className: "tools" }, this.list, this.status, this.back, this.next));
  }

  indexOf(id) {
    return this.cards.findIndex(([name]) => name === id);
  }

  pick(index) {
    if (!this.cards[index]) return;
    this.onPick(this.show(index).id);
  }

  card(index) {
    const [id, , folded] = this.cards[index];
    return (
      document.getElementById(id) ?? this.holder.appendChild(Object.assign(unfold(folded), { id, className: "card" }))
    );
  }

  show(index) {
    const [, title] = this.cards[index];
    const card = this.card(index);
    this.holder.querySelector(".current").classList.remove("current");
    card.classList.add("current");
    this.at = index;
    this.holder.dataset.title = title.length > WIDEST.desk ? "long" : title.length > WIDEST.phone ? "medium" : "short";
    if (this.list) {
      if (this.list.length === this.cards.length) this.list.selectedIndex = index;
      else this.list.replaceChildren(new Option(title));
      this.status.textContent = `${count(index + 1)} of ${count(this.cards.length)}`;
      setUsable(this.back, index > 0);
      setUsable(this.next, index < this.cards.length - 1);
    }
    this.onShow(card);
    return card;
  }
}
