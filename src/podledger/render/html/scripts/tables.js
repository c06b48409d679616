// Searching, sorting, paging and stacking for a table that is already complete in the page.
// A row here is a list: a `tr`, and those that belong to it, as containers do to a Pod.
import { button, count, make, parsed, setUsable } from "./pool.js";

const FEWEST_TO_SEARCH = 8;
/** Characters of a title and its value that fit in half of a stacked row. */
const HALF_A_ROW = 26;
/** Pixels. In less room, names that wrap are harder to read than stacked rows. */
const NARROWEST_TO_WRAP = 720;

function rowsOf(table) {
  const rows = [];
  for (const line of table.querySelectorAll("tbody tr")) {
    if (line.classList.contains("sub")) rows.at(-1).push(line);
    else rows.push([line]);
  }
  return rows;
}

function sortKey(cell, numeric) {
  const key = cell.dataset.key ?? cell.textContent;
  if (!numeric) return key;
  const value = Number.parseFloat(key);
  return Number.isNaN(value) ? -Number.MAX_VALUE : value;
}

function sorted(rows, column, numeric, descending) {
  const compare = numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  return rows
    .map((row) => [sortKey(row[0].cells[column], numeric), row])
    .sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b)))
    .map(([, row]) => row);
}

export class Rows {
  constructor(holder) {
    this.holder = holder;
    this.table = holder.querySelector("table");
    this.whole = holder.querySelector("noscript");
    this.size = rowsOf(this.table).length;
    this.subject = Number(holder.dataset.subject);
    this.heads = [...this.table.tHead.rows[0].cells];
    this.total = Number(holder.dataset.rows ?? this.size);
    this.matches = this.total;
    this.start = 0;
    this.words = [];
    this.texts = new Map();
    if (this.total < 3) return;
    for (const head of this.heads) {
      if (head.textContent) head.replaceChildren(button(head.textContent, () => this.sort(head)));
    }
    if (this.total >= FEWEST_TO_SEARCH || this.table.querySelector("a")) this.addTools(holder);
  }

  /** The rows of a long table are text until they are first needed. */
  load() {
    if (this.all) return;
    const source = this.whole ? parsed(this.whole.textContent) : this.table;
    this.all = rowsOf(source);
    this.ordered = this.all;
    this.found = this.all;
  }

  addTools(holder) {
    const name = this.table.ariaLabel ?? "the table";
    const search = make("input", { type: "search", placeholder: "Search", ariaLabel: `Search ${name}` });
    search.onfocus = () => setTimeout(() => this.load());
    search.oninput = () => {
      this.words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
      this.filter();
    };
    this.status = make("span", { role: "status" });
    const tools = make("div", { className: "tools" }, search, this.status);
    if (this.size < this.total) {
      const page = this.size;
      this.back = button("‹", () => this.turn(-1), { ariaLabel: "Previous rows" });
      this.next = button("›", () => this.turn(1), { ariaLabel: "Next rows" });
      const everything = button("All", () => {
        this.size = this.size === page ? this.total : page;
        everything.ariaPressed = this.size !== page;
        this.filter();
      });
      everything.ariaPressed = false;
      tools.append(this.back, this.next, everything);
    }
    holder.prepend(tools);
    if (this.total >= FEWEST_TO_SEARCH) tools.after(this.sorter(name));
    this.describe();
  }

  /** A stacked table has no row of titles to click. */
  sorter(name) {
    const choices = this.heads
      .filter((head) => head.textContent)
      .flatMap((head) => [
        [head, true, `${head.textContent} ↓`],
        [head, false, `${head.textContent} ↑`],
      ]);
    const options = choices.map(([, , text]) => new Option(text));
    const list = make("select", { className: "sorter", ariaLabel: `Sort ${name}` }, new Option("Sort by"), ...options);
    list.options[0].disabled = true;
    list.selectedIndex = 0;
    list.onchange = () => this.sort(...choices[list.selectedIndex - 1]);
    return list;
  }

  sort(head, wanted) {
    this.load();
    const numeric = head.classList.contains("n");
    const descending = wanted ?? (head.ariaSort ? head.ariaSort === "ascending" : numeric);
    for (const other of head.parentNode.cells) other.ariaSort = null;
    head.ariaSort = descending ? "descending" : "ascending";
    this.ordered = sorted(this.all, head.cellIndex, numeric, descending);
    this.filter();
  }

  text(row) {
    if (!this.texts.has(row)) {
      const cells = row.flatMap((line) => [...line.cells]).map((cell) => cell.textContent);
      this.texts.set(row, cells.join(" ").toLowerCase());
    }
    return this.texts.get(row);
  }

  filter() {
    this.load();
    this.found = this.ordered.filter((row) => this.words.every((word) => this.text(row).includes(word)));
    this.matches = this.found.length;
    // The totals are of every row, and would mislead under a few.
    if (this.table.tFoot) this.table.tFoot.hidden = this.matches < this.total;
    this.start = 0;
    this.show();
  }

  turn(direction) {
    const start = this.start + direction * this.size;
    if (start < 0 || start >= this.matches) return;
    this.load();
    this.start = start;
    this.show();
  }

  show() {
    const rows = document.createDocumentFragment();
    for (const row of this.found.slice(this.start, this.start + this.size)) rows.append(...row);
    this.table.tBodies[0].replaceChildren(rows);
    if (this.status) this.describe();
    this.fit();
  }

  /** Shows every row that the search has left, and returns what goes back. */
  showWhole() {
    const { start, size } = this;
    if (size >= this.total) return () => {};
    this.load();
    Object.assign(this, { start: 0, size: this.total }).show();
    return () => Object.assign(this, { start, size }).show();
  }

  /** A table that is too wide for its place has its names wrapped, or is stacked, so that no column is off the edge. */
  fit() {
    const frame = this.table.parentNode;
    if (!frame.clientWidth) return;
    const fits = () => frame.scrollWidth <= frame.clientWidth + 1;
    this.holder.classList.remove("stacked", "wrapped");
    if (fits()) return;
    this.holder.classList.add("wrapped");
    if (frame.clientWidth >= NARROWEST_TO_WRAP && fits()) return;
    this.holder.classList.replace("wrapped", "stacked");
    for (const cell of this.table.querySelectorAll("td:not([data-title])")) {
      const title = this.heads[cell.cellIndex].textContent;
      const text = cell.textContent.trim();
      cell.dataset.title = title;
      if (text === "" || text === "-") cell.classList.add("blank");
      else if (cell.cellIndex === this.subject) cell.classList.add("subject");
      else if (text.length > HALF_A_ROW / 2 || title.length + text.length > HALF_A_ROW) cell.classList.add("whole");
    }
  }

  describe() {
    const total = this.matches;
    const end = Math.min(total, this.start + this.size);
    const range = end - this.start < total ? `${count(this.start + 1)}–${count(end)} of ` : "";
    const among = total < this.total ? ` found among ${count(this.total)}` : " rows";
    this.status.textContent = `${range}${count(total)}${among}`;
    if (!this.back) return;
    setUsable(this.back, this.start > 0);
    setUsable(this.next, end < total);
  }
}
