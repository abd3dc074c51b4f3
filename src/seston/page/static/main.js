// What is shown, and what each key and button does.

import { $, ask, drawScale, element, isTyping, picture, tell, who } from "./common.js";
import { Editor } from "./editor.js";
import { Grid } from "./grid.js";
import { pickClass } from "./picker.js";
import { describeClass, drawLists } from "./sidebars.js";

const PAGE = 200;
const filters = $("#filters");

let state;
let place = {};
let offset = 0;
let history = [];
let queue = Promise.resolve();

/** One thing at a time, so that each change is sent with the version that the last one left. */
function inTurn(work) {
  queue = queue.then(work).catch(async (error) => {
    if (error.isConflict) await load().catch(() => {});
    tell(error.message, true);
  });
}

const classes = () => Object.keys(state.classes);
const editor = new Editor(classes, () => inTurn(refreshLists));
const grid = new Grid(
  (card) => {
    const label = place.label ?? card.label ?? card.proposal;
    if (label !== $("#about-name").textContent) describeClass(label).catch(() => {});
  },
  () => inTurn(zoomIn),
);

async function refreshLists() {
  state = await ask("state");
  drawLists(state, place, go);
}

function go(to, show) {
  if (show) filters.elements.state.value = show;
  inTurn(() => load(to, 0));
}

async function load(to = place, from = offset) {
  [place, offset] = [to, from];
  await (place.clusters ? loadClusters() : loadCards());
  await refreshLists();
  if (place.label) await describeClass(place.label);
  if (!filters.contains(document.activeElement)) $("#grid").focus();
}

async function loadCards() {
  const typed = Object.fromEntries([...new FormData(filters)].filter(([, value]) => value !== ""));
  const { total, cards } = await ask("page", { ...typed, ...place, offset });
  if (offset && !cards.length) return load(place, Math.max(0, Math.min(offset - PAGE, total - PAGE)));
  grid.show(cards);
  const what = place.label ?? place.queue ?? ("like" in place ? "Look-alikes" : "cluster" in place ? "Cluster" : "Everything");
  $("#title").textContent = `${what}: ${total ? `${offset + 1}–${offset + cards.length} of ${total.toLocaleString()}` : "nothing here"}`;
}

async function loadClusters() {
  grid.show([]);
  const clusters = await ask("clusters", place);
  $("#title").textContent = clusters.length ? "Open a cluster, select what belongs, and type its name" : "No clusters yet";
  $("#grid").append(
    ...clusters.map(({ number, size, pictures }) =>
      element("button", { className: "cluster", onclick: () => go({ cluster: number }) }, ...pictures.map(picture), element("span", {}, size.toLocaleString())),
    ),
  );
}

/** Nothing shows as decided until the server has it on disk. */
async function decide(cards, labelOf) {
  if (!cards.length) return;
  const before = cards.map(({ row, own }) => ({ row, own }));
  const saved = await send(cards.map((card) => [card.row, card.version, labelOf(card)]));
  history.push(before.map((earlier, at) => ({ ...earlier, from: cards[at].version, version: saved[at].version })));
  grid.update(saved);
  tell(`Saved ${saved.length}.`);
  await refreshLists();
}

function send(changes) {
  tell("Saving…");
  return ask("decide", { changes });
}

async function undo() {
  const last = history.pop();
  if (!last) return tell("There is nothing to undo.");
  const saved = await send(last.map(({ row, version, own }) => [row, version, own]));
  // Earlier steps on these objects can now be undone in turn, unless someone else came between.
  const renewed = new Map(last.map(({ row, from }, at) => [`${row} ${from}`, saved[at].version]));
  for (const step of history.flat()) step.version = renewed.get(`${step.row} ${step.version}`) ?? step.version;
  grid.update(saved);
  if (!saved.every(({ row }) => grid.cards.some((card) => card.row === row))) await load();
  tell(`Undid ${saved.length}.`);
  await refreshLists();
}

function assign(label) {
  const cards = grid.selection;
  if (label) grid.advance();
  inTurn(() => decide(cards, () => label));
}

function confirmCards(cards) {
  const isOpen = (card) => card.label === null && card.proposal && card.url && !Object.keys(card.opinions).length;
  inTurn(() => decide(cards.filter(isOpen), (card) => card.proposal));
}

function confirmPage() {
  confirmCards(grid.cards);
  turnPage();
}

/** Objects that were just decided leave an undecided list, so fewer are skipped. */
function turnPage() {
  inTurn(() => {
    const shrinks = ["open", "disputed"].includes(filters.elements.state.value);
    return load(place, offset + grid.cards.filter((card) => !shrinks || card.label === null).length);
  });
}

async function zoomIn() {
  const card = grid.current;
  const { urls, is_track } = await ask("views", { row: card.row });
  const zoom = Math.min(6, (0.85 * innerWidth) / urls.length / card.width, (0.65 * innerHeight) / card.height);
  $("#viewer h2").textContent = card.name;
  $("#views").replaceChildren(...urls.map((src) => element("img", { src, width: zoom * card.width })));
  drawScale($("#viewer .scale"), zoom, card.microns);
  for (const button of document.querySelectorAll("#viewer .track")) button.hidden = !is_track;
  const dialog = Object.assign($("#viewer"), { returnValue: "" });
  dialog.onclose = () => dialog.returnValue && inTurn(() => decide([card], () => dialog.returnValue));
  dialog.showModal();
}

async function renameClass(label, prompt) {
  const becomes = await pickClass(prompt, classes());
  const merges = label && becomes !== label && becomes in state.classes;
  if (!becomes || (merges && !confirm(`Merge ${label} into ${becomes}?`))) return;
  inTurn(async () => {
    await ask("class", { label: label ?? becomes, becomes });
    await load(place.label ? { label: becomes } : place);
  });
}

const KEYS = {
  Enter: (event) => (event.shiftKey ? confirmPage() : confirmCards(grid.selection)),
  Delete: () => assign(null),
  Backspace: () => assign(null),
  "?": () => assign("ambiguous"),
  " ": () => inTurn(zoomIn),
  "=": () => go({ like: grid.current.row }),
  "#": () => inTurn(() => editor.open(grid.current.row)),
  PageDown: turnPage,
  PageUp: () => $("#previous").click(),
};

document.onkeydown = (event) => {
  if (event.target.closest("dialog, select, input:not([type=checkbox])") || $("dialog[open]")) return;
  const command = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if (command === "z") inTurn(undo);
  else if (!grid.cards.length || (event.target.matches("button, input") && ["Enter", " "].includes(event.key))) return;
  else if (command === "a") grid.selectAll();
  else if (event.key.startsWith("Arrow")) grid.move(event.key, event.shiftKey);
  else if (Object.hasOwn(KEYS, event.key) && (!command || event.altKey)) KEYS[event.key](event);
  else if (isTyping(event)) pickClass(`Label ${grid.selection.length} as`, classes(), event.key).then((label) => label && assign(label));
  else return;
  event.preventDefault();
};

filters.onchange = () => go(place.clusters ? {} : place);
filters.onsubmit = (event) => event.preventDefault();
$("#confirm").onclick = confirmPage;
$("#undo").onclick = () => inTurn(undo);
$("#next").onclick = turnPage;
$("#previous").onclick = () => inTurn(() => load(place, Math.max(0, offset - PAGE)));
$("#add").onclick = () => renameClass(null, "Add the class");
$("#rename").onclick = () => renameClass($("#about-name").textContent, "Rename it as, or merge it into");
$("#reviewer").onchange = $("#blind").onchange = () =>
  inTurn(() => {
    Object.assign(who, { reviewer: $("#reviewer").value.trim() || who.reviewer, blind: $("#blind").checked });
    history = [];
    $("#about-name").textContent = "";
    return load({}, 0);
  });

function followPool() {
  if (state.pool.is_ready || state.pool.problem || !state.objects) return;
  setTimeout(() => inTurn(async () => {
    await refreshLists();
    if (place.clusters && state.pool.is_ready) await load();
    followPool();
  }), 500);
}

inTurn(async () => {
  const { run, ...identity } = await ask("hello");
  Object.assign(who, identity);
  [$("#run").textContent, $("#reviewer").value, $("#blind").checked] = [run, who.reviewer, who.blind];
  await refreshLists();
  if (Object.values(state.classes).reduce((sum, count) => sum + count, 0) === state.objects) filters.elements.state.value = "all";
  const isCold = state.is_cold && !Object.keys(state.queues).length;
  const wasReady = state.pool.is_ready;
  await load(state.to_audit ? { queue: "Audit" } : isCold ? { clusters: true } : {});
  if (isCold && !wasReady && state.pool.is_ready) await load();
  followPool();
});
