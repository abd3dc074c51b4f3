// Choose a class by typing part of its name.

import { $, element } from "./common.js";

const MOST_SHOWN = 10;
const plain = (name) => name.toLowerCase().replace(/[\s_]+/g, " ").trim();

function choices(typed, classes) {
  const key = plain(typed);
  const rank = (name) => (plain(name) === key ? 0 : plain(name).startsWith(key) ? 1 : 2);
  const found = classes
    .filter((name) => plain(name).includes(key))
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b))
    .slice(0, MOST_SHOWN)
    .map((name) => ({ name, text: name }));
  const isNew = key && !classes.some((name) => plain(name) === key);
  return isNew ? [...found, { name: typed.trim(), text: `New class: ${typed.trim()}` }] : found;
}

/** Resolves to a name, or to null if the reviewer gives up. */
export function pickClass(prompt, classes, start = "") {
  const [dialog, input, list] = [$("#picker"), $("#picker input"), $("#picker [role=listbox]")];
  return new Promise((resolve) => {
    let options = [];
    let current = 0;
    const finish = (name) => {
      dialog.close();
      resolve(name);
    };
    const draw = () => {
      options = choices(input.value, classes);
      current = Math.max(0, Math.min(current, options.length - 1));
      list.replaceChildren(
        ...options.map(({ name, text }, at) =>
          element("div", { role: "option", className: at === current ? "current" : "", onclick: () => finish(name) }, text),
        ),
      );
    };
    input.oninput = () => {
      current = 0;
      draw();
    };
    input.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) current += step;
      else if (event.key === "Enter" && options.length) finish(options[current].name);
      else return;
      event.preventDefault();
      draw();
    };
    dialog.oncancel = () => resolve(null);
    $("#picker span").textContent = prompt;
    input.value = start;
    draw();
    dialog.showModal();
    input.setSelectionRange(start.length, start.length);
  });
}
