// A heat map's tile shows its bars when it is clicked, or reached with the arrow keys.
import { hasModifier, make, unfold } from "./pool.js";

/** Pixels between the chosen tile and the readout. */
const CLEAR = 24;

function nameOf(tile) {
  tile.title ||= unfold(tile.dataset.bars).querySelector("p").textContent;
  return tile.title;
}

/** Calls `onChoose` with the name of each tile that the reader chooses. Returns a function that shows one by name. */
export function heatMap(holder, onChoose) {
  const readout = holder.querySelector(".readout");

  function mark(index) {
    for (const tile of holder.querySelectorAll(".chosen")) tile.classList.remove("chosen");
    for (const tile of holder.querySelectorAll(`[data-bars="${index}"]`)) tile.classList.add("chosen");
  }

  function show(tile) {
    mark(tile.dataset.bars);
    readout.replaceChildren(unfold(tile.dataset.bars));
  }

  function choose(tile) {
    if (!tile?.dataset.bars) return;
    show(tile);
    onChoose(nameOf(tile));
    // From now on the readout stays at the foot of the screen, and must not cover the tile.
    readout.classList.add("pinned");
    const covered = tile.getBoundingClientRect().bottom + CLEAR - (innerHeight - readout.offsetHeight);
    if (covered > 0) scrollBy(0, covered);
  }

  for (const map of holder.querySelectorAll(".tiles")) {
    map.tabIndex = 0;
    map.role = "application";
    map.ariaLabel = `Heat map of ${map.dataset.resource}. The arrow keys choose a tile.`;
    map.onclick = (event) => choose(event.target);
    map.onpointerover = ({ target }) => {
      if (target.dataset.bars) nameOf(target);
    };
    map.onkeydown = (event) => {
      const across = getComputedStyle(map).gridTemplateColumns.split(" ").length;
      const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
      if (!move || hasModifier(event)) return;
      event.preventDefault();
      const at = [...map.children].indexOf(map.querySelector(".chosen"));
      choose(map.children[at < 0 ? 0 : at + move]);
    };
  }
  mark(holder.dataset.chosen);
  holder.querySelector(".key").append(make("li", { className: "hint" }, "Choose a tile to see its bars."));
  return (name) => {
    const tile = [...holder.querySelectorAll(".tiles i")].find((each) => nameOf(each) === name);
    if (tile) show(tile);
    return Boolean(tile);
  };
}
