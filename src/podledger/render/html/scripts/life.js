// The player of a Pod's life: steps, captions, switches and links. The figures come from life.py.
import { Plot, STEPS } from "./plot.js";
import { button, make, setUsable, unpack } from "./pool.js";

const SIDES = ["requests", "limits"];
const LAST = STEPS.length - 1;

function readChart([resource, side, scales, boxes, amounts, tallest, titles, texts]) {
  const figures = amounts.map(([milli, text]) => ({ milli, text }));
  const [naive, overhead, init, run, charged, idle] = figures;
  const word = side === "requests" ? "charged" : "limit";
  const named = { naive, overhead, init, run, charged, idle };
  return { resource, side, scales, boxes, figures, tallest, titles, texts, word, ...named };
}

/** Long enough to read the caption. */
function dwell(text) {
  return Math.min(9000, 2200 + 28 * text.length);
}

export class Player {
  /** `onChange` is called with the player's id whenever the reader changes the chart or its step. */
  constructor(root, onChange) {
    const [labels, edges, containers, charts] = unpack(root.dataset.life);
    root.append(document.querySelector("#player").content.cloneNode(true));
    this.root = root;
    this.onChange = onChange;
    this.id = root.closest("[id]").id;
    this.containers = containers;
    this.charts = charts.map(readChart);
    this.chart = this.charts[0];
    this.step = 0;
    this.timer = null;
    this.plot = new Plot(root, labels, edges, containers);
    this.part = this.plot.part;

    const [resources, sides] = root.querySelectorAll(".choice");
    const names = [...new Set(this.charts.map((chart) => chart.resource))];
    this.resources = names.map((name) => button(name, () => this.choose(name, this.chart.side)));
    this.sides = SIDES.map((side) => button(side, () => this.choose(this.chart.resource, side)));
    resources.append(...this.resources);
    sides.append(...this.sides);
    this.links = STEPS.map((_, step) => {
      const onclick = (event) => {
        if (event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        this.go(step);
      };
      return make("a", { onclick }, make("span"), make("b"));
    });
    this.part(".steps").append(...this.links.map((link) => make("li", {}, link)));
    this.part(".back").onclick = () => this.go(this.step - 1);
    this.part(".next").onclick = () => this.go(this.step + 1);
    this.part(".play").onclick = () => (this.timer ? this.go(this.step) : this.play(this.step < LAST ? this.step : 0));
    this.draw();
  }

  find(resource, side) {
    return this.charts.find((chart) => chart.resource === resource && chart.side === side);
  }

  choose(resource, side) {
    this.chart = this.find(resource, side) ?? this.charts.find((chart) => chart.resource === resource) ?? this.chart;
    this.go(this.step);
  }

  /** Takes what `link` wrote. */
  follow(query) {
    this.step = Math.min(LAST, Math.max(0, (Number.parseInt(query.get("step"), 10) || 1) - 1));
    this.choose(query.get("resource"), query.get("side"));
  }

  query(step) {
    const { resource, side } = this.chart;
    return { resource, side, step: step + 1 };
  }

  link(step) {
    return `#${this.id}?${new URLSearchParams(this.query(step))}`;
  }

  get isAsItOpened() {
    return this.step === 0 && this.chart === this.charts[0];
  }

  /** Shows the last step, and returns what goes back. */
  showWhole() {
    const { step } = this;
    this.step = LAST;
    this.pause();
    return () => {
      this.step = step;
      this.draw();
    };
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = null;
    this.draw();
  }

  go(step) {
    this.step = Math.min(LAST, Math.max(0, step));
    this.pause();
    this.onChange(this.id);
  }

  play(step) {
    this.go(step);
    if (step === LAST) return;
    // The first caption has been on show already, so the chart answers the button soon.
    const wait = step === 0 ? 1400 : dwell(this.chart.texts[step]);
    this.root.style.setProperty("--dwell", `${wait}ms`);
    this.timer = setTimeout(() => this.play(step + 1), wait);
    this.drawControls();
  }

  draw() {
    const { chart, step } = this;
    this.plot.draw(chart, step);
    this.part(".chart").ariaLabel = `${chart.resource} ${chart.side} over the Pod's life. ${chart.texts[step]}`;
    this.part(".caption b").textContent = `${step + 1}. ${chart.titles[step]}`;
    this.part(".caption p").textContent = chart.texts[step];
    const figure = (name, amount) => make("span", {}, `${name} `, make("b", {}, amount.text));
    this.part(".verdict").replaceChildren(figure("sum", chart.naive), figure(chart.word, chart.charged));
    const keys = this.containers.map(([name, role], index) => [role, name, chart.boxes[index][0][1]]);
    this.part(".key").replaceChildren(
      ...keys.map(([role, name, text]) =>
        make("li", {}, make("i", { className: role }), name, make("small", {}, role), make("b", {}, text)),
      ),
    );
    this.drawControls();
  }

  drawControls() {
    const { chart, step } = this;
    for (const choice of this.resources) choice.ariaPressed = choice.textContent === chart.resource;
    for (const choice of this.sides) {
      const side = choice.textContent;
      choice.ariaPressed = side === chart.side;
      choice.disabled = !this.find(chart.resource, side);
    }
    const absent = SIDES.find((side) => !this.find(chart.resource, side));
    this.part(".absent").textContent = absent ? `This Pod has no ${chart.resource} ${absent.slice(0, -1)}.` : "";
    this.links.forEach((link, index) => {
      link.href = this.link(index);
      link.ariaCurrent = index === step ? "step" : null;
      link.ariaLabel = `Step ${index + 1}: ${chart.titles[index]}, ${chart.figures[index].text}`;
      link.classList.toggle("done", index < step);
      link.firstChild.textContent = chart.titles[index].replace(/^The /, "");
      link.lastChild.textContent = chart.figures[index].text;
    });
    setUsable(this.part(".back"), step > 0);
    setUsable(this.part(".next"), step < LAST);
    this.root.classList.toggle("playing", this.timer !== null);
    this.part(".play").textContent = this.timer ? "Pause" : step < LAST ? "Play" : "Replay";
  }
}
