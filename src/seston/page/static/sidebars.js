// The lists on the left, and the class that is described on the right.

import { $, ask, element, picture } from "./common.js";

const percent = (share) => `${Math.round(100 * share)}%`;

function link(text, count, isCurrent, onclick) {
  const properties = { className: isCurrent ? "current" : "", onclick };
  return element("button", properties, text, element("span", { className: "quiet" }, count ? count.toLocaleString() : ""));
}

/** `go` takes what the grid should show, and the state of the objects in it. */
export function drawLists(state, place, go) {
  const decided = Object.values(state.classes).reduce((sum, count) => sum + count, 0);
  const { is_ready, done, problem } = state.pool;
  const comparing = is_ready ? "" : problem || `Comparing pictures: ${percent(done)}.`;
  const part = state.in_run > state.objects ? `These are a part of ${state.in_run.toLocaleString()}. For whole samples, start with --sample. ` : "";
  $("#progress").textContent = `${decided.toLocaleString()} of ${state.objects.toLocaleString()} decided. ${part}${comparing}`;
  $("#agreement").replaceChildren(
    ...state.agreement.map(({ reviewers, objects, agreed, kappa }) =>
      element("p", {}, `${reviewers.join(" and ")} agree on ${percent(agreed)} of ${objects}`, kappa === null ? "." : ` (kappa ${kappa.toFixed(2)}).`),
    ),
  );
  $("#places").replaceChildren(
    link("Everything", 0, !Object.keys(place).length, () => go({}, "open")),
    link("Clusters", 0, place.clusters && !place.unfamiliar, () => go({ clusters: true }, "open")),
    ...(state.unfamiliar ? [link("Unfamiliar", state.unfamiliar, place.unfamiliar, () => go({ clusters: true, unfamiliar: true }, "open"))] : []),
    ...(state.disputes ? [link("Disputes", state.disputes, false, () => go({}, "disputed"))] : []),
    ...Object.entries(state.queues).map(([queue, count]) => {
      const [left, show] = queue === "Audit" ? [state.to_audit, "open"] : [count, "all"];
      return link(queue, left, place.queue === queue, () => go({ queue }, show));
    }),
  );
  const names = Object.keys(state.classes).filter((name) => name !== "unclassified").sort((a, b) => a.localeCompare(b));
  $("#classes").replaceChildren(...names.map((label) => link(label, state.classes[label], place.label === label, () => go({ label }))));
  if (!$("#samples").children.length) $("#samples").append(...state.samples.map((value) => element("option", { value })));
}

export async function describeClass(label) {
  $("#about-name").textContent = label ?? "";
  $("#rename").hidden = !label;
  const { description, examples } = label ? await ask("class", { label }) : { examples: [] };
  if ($("#about-name").textContent !== (label ?? "")) return;
  $("#description").textContent = description ? `Model-written: ${description}.` : "";
  $("#examples").replaceChildren(...examples.map(picture));
}
