// Brings the page to life, and follows its links.
import { Address } from "./address.js";
import { Deck } from "./decks.js";
import { environmentQuery, openEnvironment } from "./environments.js";
import { heatMap } from "./heat.js";
import { Player } from "./life.js";
import { hasModifier } from "./pool.js";
import { prepareForPaper } from "./print.js";
import { Rows } from "./tables.js";
import { restoreTheme, switchTheme } from "./theme.js";

const ASLEEP = ".card:not(.current, .printed), .environment:not(.open, .printed), details:not([open]), .unscripted";
const page = document.documentElement;
const awake = new WeakSet();
const players = [];
const tables = [];
const decks = [];
/** For each heat map, the function that chooses a tile by its name. */
const heatMaps = new Map();
const address = new Address(onShow);

/** The id of the details that the reader last turned to. */
let viewed = "";

/** The query for the tile that the reader last chose. */
let chosenTile = {};

function onShow(place) {
  const deck = decks.find((each) => each.indexOf(viewed) >= 0);
  const player = players.find(({ id }) => id === viewed);
  const around = { ...environmentQuery(place), ...chosenTile };
  if (player && !player.isAsItOpened) return [viewed, { ...player.query(player.step), ...around }];
  return [deck && deck.at !== deck.opening ? viewed : "", around];
}

function startHeatMap(holder) {
  const map = holder.closest("[id]").id;
  const onChoose = (tile) => {
    chosenTile = { map, tile };
    address.write(map);
  };
  heatMaps.set(map, heatMap(holder, onChoose));
}

function turnTo(id) {
  viewed = id;
  address.write(id);
}

/** Leaves alone what is on a card or behind a summary, until that is shown. */
function wake(root) {
  const each = (selector, start) => {
    for (const element of root.querySelectorAll(selector)) {
      if (awake.has(element) || element.closest(ASLEEP)) continue;
      awake.add(element);
      start(element);
    }
  };
  each(".rows", (element) => tables.push(new Rows(element)));
  each(".heat", startHeatMap);
  each(".player", (element) => players.push(new Player(element, turnTo)));
  fitTables();
}

function fitTables() {
  for (const table of tables) table.fit();
}

function showCard(card) {
  for (const player of players) if (player.timer) player.pause();
  wake(card);
}

function followLink() {
  const [details, query] = address.read();
  const { place } = address;
  const deck = decks.find((each) => each.indexOf(details) >= 0);
  deck?.show(deck.indexOf(details));
  for (const id of [query.get("environment"), place]) openEnvironment(document.getElementById(id || null));
  wake(document);
  const [map, tile] = [query.get("map"), query.get("tile")];
  if (heatMaps.get(map)?.(tile)) chosenTile = { map, tile };
  const player = players.find(({ id }) => id === details);
  if (deck || player) viewed = details;
  if (["resource", "side", "step"].some((key) => query.has(key))) player?.follow(query);
  address.write(place);

  // The browser finds neither a hidden card nor a place with a query.
  const target = document.getElementById(place);
  if (!target) return;
  (target.matches(".card") ? target.closest(".cards") : target).scrollIntoView();
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

function inView(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}

/** The arrow keys step the life that is in view, unless what has the focus needs them. */
function stepByKey(event) {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || hasModifier(event) || event.target.closest("input, select, pre, .scroll, .tiles")) return;
  const player = players.find(({ root }) => root.contains(event.target)) ?? players.find(({ root }) => inView(root));
  if (!player) return;
  event.preventDefault();
  player.go(player.step + move);
}

restoreTheme();
page.classList.add("scripted");
addEventListener("DOMContentLoaded", () => {
  for (const holder of document.querySelectorAll(".deck")) decks.push(new Deck(holder, showCard, turnTo));
  openEnvironment(document.querySelector(".environment"));
  document.addEventListener("toggle", (event) => wake(event.target), true);
  document.addEventListener("keydown", stepByKey);
  document.querySelector(".theme").onclick = switchTheme;
  document.querySelector(".copy").onclick = ({ target }) => address.copy(target);
  prepareForPaper(decks, players, tables, wake);
  addEventListener("resize", fitTables);
  addEventListener("hashchange", followLink);
  followLink();
  page.dataset.ready = "";
});
