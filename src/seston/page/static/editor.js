// Confirm, correct, delete and draw the boxes of one frame. Corners are shares of the frame.

import { $, ask, element, isTyping, tell } from "./common.js";
import { pickClass } from "./picker.js";

const LEAST_DRAG = 4;
const within = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

export class Editor {
  #selected = null;
  #lastLabel = null;
  #isChanged = false;

  constructor(classes, onClose) {
    this.classes = classes;
    $("#editor").onclose = onClose;
    $("#editor").oncancel = (event) => this.#mayLeave() || event.preventDefault();
    $("#editor").onkeydown = (event) => this.#key(event);
    $("#stage").onpointerdown = (event) => this.#drag(event);
    $("#save").onclick = () => this.#save();
    $("#earlier").onclick = () => this.#step(-1);
    $("#later").onclick = () => this.#step(1);
    $("#leave").onclick = () => this.#mayLeave() && $("#editor").close();
  }

  async open(row) {
    this.row = row;
    await this.#show(await ask("frame", { row }));
    $("#editor").showModal();
    $("#stage").focus();
  }

  async #show(frame) {
    [this.frame, this.#selected, this.#isChanged] = [frame, null, false];
    const image = Object.assign($("#stage img"), { src: frame.url });
    await image.decode();
    const zoom = Math.min((0.94 * innerWidth) / image.naturalWidth, (innerHeight - 130) / image.naturalHeight);
    image.width = zoom * image.naturalWidth;
    $("#frame-name").textContent = `${frame.name} (${frame.position + 1} of ${frame.count})`;
    this.#draw();
  }

  #draw() {
    const nodes = this.frame.boxes.map((box) => {
      const [left, top, right, bottom] = box.corners.map((share) => 100 * share);
      const node = element("div", { className: "box", box }, element("span", {}, box.label ?? ""), element("i"));
      node.classList.toggle("selected", box === this.#selected);
      Object.assign(node.style, { left: `${left}%`, top: `${top}%`, width: `${right - left}%`, height: `${bottom - top}%` });
      return node;
    });
    $("#stage").replaceChildren($("#stage img"), ...nodes);
    const state = this.#isChanged ? "Not saved yet." : this.frame.version ? "Confirmed and saved." : "Not confirmed.";
    tell(state, false, $("#frame-status"));
  }

  #change(edit) {
    edit();
    this.#isChanged = true;
    this.#draw();
  }

  #drag(start) {
    const [stage, area] = [$("#stage"), $("#stage").getBoundingClientRect()];
    const at = (event) => [within((event.clientX - area.left) / area.width), within((event.clientY - area.top) / area.height)];
    const [held, isCorner, [x0, y0]] = [start.target.closest(".box")?.box, start.target.tagName === "I", at(start)];
    const [left, top, right, bottom] = held?.corners ?? [x0, y0, x0, y0];
    const box = (this.#selected = held ?? { label: this.#lastLabel });
    stage.setPointerCapture(start.pointerId);
    stage.onpointermove = (event) => {
      if (Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < LEAST_DRAG) return;
      const [x, y] = at(event);
      const [dx, dy] = [within(x - x0, -left, 1 - right), within(y - y0, -top, 1 - bottom)];
      this.#change(() => {
        if (!this.frame.boxes.includes(box)) this.frame.boxes.push(box);
        const moved = [left + dx, top + dy, right + dx, bottom + dy].map((share) => within(share));
        box.corners = held && !isCorner ? moved : [Math.min(left, x), Math.min(top, y), Math.max(left, x), Math.max(top, y)];
      });
    };
    stage.onpointerup = () => {
      stage.onpointermove = stage.onpointerup = null;
      if (!box.corners) this.#selected = null;
      this.#draw();
      stage.focus();
      if (box.corners && !box.label) this.#name("");
    };
  }

  async #name(start) {
    const box = this.#selected;
    const known = new Set([...this.classes(), ...this.frame.boxes.map(({ label }) => label)]);
    const label = await pickClass("This box is", [...known].filter(Boolean), start);
    if (label) this.#change(() => (this.#lastLabel = box.label = label));
    else if (!box.label) this.#remove();
  }

  #remove() {
    this.#change(() => (this.frame.boxes = this.frame.boxes.filter((box) => box !== this.#selected)));
  }

  #key(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) this.#step(step * (event.shiftKey ? 25 : 1));
    else if (event.key === "Enter" && event.target.tagName !== "BUTTON") this.#save();
    else if (["Delete", "Backspace"].includes(event.key) && this.#selected) this.#remove();
    else if (isTyping(event) && this.#selected) this.#name(event.key);
    else return;
    event.preventDefault();
  }

  #mayLeave() {
    return !this.#isChanged || confirm("This frame's changes are not saved. Leave them?");
  }

  #step(by) {
    if (this.#mayLeave()) this.#request("frame", { position: this.frame.position + by });
  }

  #save() {
    const { position, seen, version, boxes } = this.frame;
    this.#request("boxes", { position, seen, version, boxes });
  }

  #request(what, details) {
    ask(what, { row: this.row, ...details })
      .then((frame) => this.#show(frame))
      .catch((error) => tell(error.message, true, $("#frame-status")));
  }
}
