// The cards on the page, and which of them are selected.

import { $, drawScale, element, picture } from "./common.js";

export class Grid {
  cards = [];
  #selected = new Set();
  #anchor = 0;
  #cursor = 0;

  constructor(onCursor, onOpen) {
    Object.assign(this, { onCursor, onOpen });
    $("#zoom").oninput = $("#true-size").onchange = () => this.#resize();
  }

  get selection() {
    return this.cards.filter((_, at) => this.#selected.has(at));
  }

  get current() {
    return this.cards[this.#cursor];
  }

  show(cards) {
    this.cards = cards;
    for (const [at, card] of cards.entries()) {
      card.node = element("div", { className: "card", role: "option", title: card.name }, picture(card), element("div"), element("div", { className: "detail" }));
      card.node.onclick = (event) => this.#select(at, event.shiftKey, event.ctrlKey || event.metaKey);
      card.node.ondblclick = this.onOpen;
      this.#caption(card);
    }
    this.#resize();
    $("#grid").replaceChildren(...cards.map((card) => card.node));
    $("#grid").scrollTop = 0;
    if (cards.length) this.#select(0);
  }

  update(standings) {
    const byRow = new Map(standings.map((standing) => [standing.row, standing]));
    for (const card of this.cards.filter(({ row }) => byRow.has(row))) {
      this.#caption(Object.assign(card, byRow.get(card.row)));
    }
  }

  selectAll() {
    this.#selected = new Set(this.cards.keys());
    this.#mark();
  }

  /** Go on to the card after the selection. */
  advance() {
    this.#select(Math.min(Math.max(...this.#selected) + 1, this.cards.length - 1));
  }

  move(key, extend) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const to = step ? this.#cursor + step : this.#nearestInNextRow(key === "ArrowDown" ? 1 : -1);
    if (this.cards[to]) this.#select(to, extend);
  }

  #nearestInNextRow(direction) {
    const place = ({ node }) => node.getBoundingClientRect();
    const from = place(this.current);
    const distances = this.cards.map(place).map(({ bottom, left }) => {
      const rows = direction * (bottom - from.bottom);
      return rows > 2 ? 1000 * Math.round(rows) + Math.abs(left - from.left) : Infinity;
    });
    const least = Math.min(...distances);
    return least === Infinity ? -1 : distances.indexOf(least);
  }

  #select(at, extend = false, toggle = false) {
    if (!extend) this.#anchor = at;
    if (!toggle) this.#selected.clear();
    if (!(toggle && this.#selected.delete(at))) {
      const [first, last] = [Math.min(at, this.#anchor), Math.max(at, this.#anchor)];
      for (let each = first; each <= last; each++) this.#selected.add(each);
    }
    this.#cursor = at;
    this.#mark();
    this.current.node.scrollIntoView({ block: "nearest" });
    this.onCursor(this.current);
  }

  #mark() {
    this.cards.forEach(({ node }, at) => (node.ariaSelected = this.#selected.has(at)));
  }

  #caption({ node, label, proposal, score, opinions, detail }) {
    const [, name, more] = node.children;
    node.classList.toggle("decided", label !== null);
    name.textContent = label ?? (proposal ? `${Math.round(100 * score)}% ${proposal}` : "–");
    more.textContent = Object.entries(opinions).map((pair) => pair.join(": ")).join("; ") || detail;
  }

  #resize() {
    const [side, isTrue] = [$("#zoom").valueAsNumber, $("#true-size").checked];
    // Microns are used only if every card has them, since the two cannot share a scale.
    const inMicrons = this.cards.every((card) => card.microns);
    const unit = (card) => (inMicrons ? card.microns : 1);
    const longest = this.cards.map((card) => Math.max(card.width, card.height) * unit(card));
    const zoom = (2.5 * side) / Math.max(1, ...longest);
    for (const card of this.cards) {
      const sides = isTrue ? [card.width, card.height].map((s) => s * unit(card) * zoom) : [side, side];
      [card.node.firstChild.width, card.node.firstChild.height] = sides.map(Math.ceil);
    }
    $("#scale").hidden = !isTrue;
    drawScale($("#scale"), zoom, inMicrons ? 1 : null);
  }
}
