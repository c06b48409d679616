// What pool.py packed, and small helpers for making elements.

let pool;

/** The value at `index`. A list in the pool holds its items' indexes or, if negative, how far back they are. */
export function unpack(index) {
  pool ??= JSON.parse(document.querySelector("#pool").textContent);
  const entry = pool[index];
  return Array.isArray(entry) ? entry.map((item) => unpack(item < 0 ? Number(index) + item : item)) : entry;
}

/** Only for markup that came from the same escaping templates as the rest of the page. */
export function parsed(markup) {
  // Not a template, which would parse what is in noscript as if there were no scripts.
  return make("div", { innerHTML: markup });
}

export function unfold(index) {
  return parsed(unpack(index).flat(Number.POSITIVE_INFINITY).join(""));
}

/** Strings among the children become text, never markup. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function button(text, onclick, properties) {
  return make("button", { type: "button", onclick, ...properties }, text);
}

/** Not `disabled`, which would throw the keyboard's focus away. */
export function setUsable(control, usable) {
  control.setAttribute("aria-disabled", !usable);
}

export function count(number) {
  return number.toLocaleString("en");
}

export function hasModifier(event) {
  return event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
}
