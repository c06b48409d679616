// The address says what is on show: `#place?details=card&resource=cpu&side=requests&step=5&map=each-node&tile=n1`.
import { make } from "./pool.js";

export class Address {
  /** `state(place)` gives the id of the details on show, and a query for the rest. Both are empty as the page opens. */
  constructor(state) {
    this.state = state;
    this.place = "";
  }

  /** Takes the place from the address bar, and returns the details and the query that it asks for. */
  read() {
    const [place, text] = location.hash.slice(1).split("?");
    const query = new URLSearchParams(text);
    this.place = place;
    return [query.get("details") ?? place, query];
  }

  get link() {
    const [details, rest] = this.state(this.place);
    const query = new URLSearchParams({ ...(details && details !== this.place ? { details } : {}), ...rest });
    return `#${this.place}${query.size ? "?" : ""}${query}`;
  }

  /** A page inside a viewer's frame may not change its address, and works all the same. */
  write(place = this.place) {
    this.place = place;
    try {
      if (this.link !== "#") history.replaceState(null, "", this.link);
    } catch (error) {
      if (error.name !== "SecurityError") throw error;
    }
  }

  /** Where the clipboard is closed to scripts, the link is left selected in a field. */
  async copy(control) {
    const link = location.href.split("#")[0] + this.link.replace(/^#$/, "");
    try {
      await navigator.clipboard.writeText(link);
      control.textContent = "Copied";
      setTimeout(() => control.replaceChildren("Copy link"), 2000);
    } catch {
      const field = make("input", { className: "copy", readOnly: true, value: link, ariaLabel: "Link to copy" });
      control.replaceWith(field);
      field.onblur = () => field.replaceWith(control);
      field.focus();
      field.select();
    }
  }
}
