// Talking to the server, and building elements. Text is only ever set as text.

export const $ = (selector) => document.querySelector(selector);

export const who = { session: "", reviewer: "", blind: false };

export async function ask(what, details = {}) {
  const response = await fetch(`api/${what}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...who, ...details }),
  }).catch(() => {
    throw new Error("seston does not answer, so nothing was saved. Start it again.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const error = new Error(answer.error ?? answer.detail?.[0]?.msg ?? response.statusText);
  throw Object.assign(error, { isConflict: response.status === 409 });
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const picture = ({ url, problem }) =>
  element("img", { src: url ?? "", alt: problem ?? "", draggable: false });

export function tell(text, isError = false, line = $("#status")) {
  line.textContent = text;
  line.classList.toggle("error", isError);
}

/** Whether a key starts a class's name. */
export const isTyping = (event) =>
  /^[\p{L}\p{N}]$/u.test(event.key) && !event.ctrlKey && !event.metaKey;

/** Draw a bar of a round length, given screen pixels and microns for each of a picture's pixels. */
export function drawScale(bar, zoom, microns) {
  const wanted = (80 / zoom) * (microns ?? 1);
  const decade = 10 ** Math.floor(Math.log10(wanted));
  const length = decade * [5, 2, 1].find((step) => step * decade <= wanted);
  bar.style.width = `${(length / (microns ?? 1)) * zoom}px`;
  bar.textContent = `${length.toLocaleString()} ${microns ? "µm" : "px"}`;
}
