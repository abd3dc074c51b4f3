const pictures = JSON.parse(document.getElementById("pictures").textContent);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function fill(gallery, rows) {
  gallery.replaceChildren(...rows.map((row) => {
    const { url, path, label, best_guess: guess, score } = pictures.byRow[row];
    const caption = element("figcaption", {}, `${guess} (${score.toFixed(2)})`);
    if (guess !== label) caption.append(element("span", { className: "wrong" }, `labelled ${label}`));
    return element("figure", { title: path }, element("img", { src: url, alt: path }), caption);
  }));
}

function showCell({ target: cell }) {
  if (cell.tagName !== "TD" || !cell.title) return;
  const dialog = document.querySelector("dialog");
  const rows = pictures.cells[[cell.parentElement.sectionRowIndex, cell.cellIndex - 1]] ?? [];
  const part = rows.length < Number(cell.textContent) ? `; ${rows.length} shown` : "";
  dialog.querySelector("h2").textContent = cell.title + part;
  fill(dialog.querySelector(".gallery"), rows);
  dialog.showModal();
}

for (const name of ["mistakes", "examples"]) fill(document.getElementById(name), pictures[name]);
const matrix = document.querySelector(".matrix");
matrix.addEventListener("click", showCell);
matrix.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  showCell(event);
});
document.querySelector("dialog").addEventListener("click", ({ target }) => target.close?.());
