"use strict";

const PAGE = 50;
const collator = new Intl.Collator(undefined, { numeric: true });

function enhance(section) {
  const find = (selector) => section.querySelector(selector);
  const [table, search, status, more, images] = ["table", "#search", "#status", "#more", "#images"].map(find);
  const cases = Array.from(table.tBodies, (body) => ({ body, text: folded(body.textContent) }));
  let limit = PAGE;

  function show() {
    const words = folded(search.value).split(/\s+/);
    let found = 0;
    for (const { body, text } of cases) {
      const matches = ["", body.dataset.status].includes(status.value) && words.every((word) => text.includes(word));
      body.hidden = !matches || ++found > limit;
    }
    more.hidden = found <= limit;
    find("#shown").value = found ? `Showing ${Math.min(found, limit)} of ${found}` : "No case matches";
  }

  function showFirst() {
    limit = PAGE;
    show();
  }

  function sortBy(heading) {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    find("[aria-sort]").removeAttribute("aria-sort");
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    const cell = ({ body }) => body.rows[0].cells[heading.cellIndex];
    cases.sort((first, second) => compare(cell(first), cell(second), direction));
    table.append(...cases.map(({ body }) => body));
    showFirst();
  }

  search.addEventListener("input", showFirst);
  status.addEventListener("input", showFirst);
  more.addEventListener("click", () => {
    limit += 4 * PAGE;
    show();
  });
  for (const button of table.tHead.querySelectorAll("button")) {
    button.addEventListener("click", () => sortBy(button.parentElement));
  }
  images.hidden = !find("img[data-src]");
  images.addEventListener("click", () => {
    for (const image of section.querySelectorAll("img[data-src]")) {
      image.src = image.dataset.src;
      image.hidden = false;
    }
    images.hidden = true;
  });
  find(".controls").hidden = false;
  show();
}

function folded(text) {
  return text.normalize().toLowerCase();
}

// Cells without a number go last in either direction.
function compare(first, second, direction) {
  const [a, b] = [first.dataset.key, second.dataset.key];
  if (a === undefined) return direction * collator.compare(first.textContent.trim(), second.textContent.trim());
  if (a === "" || b === "") return (a === "") - (b === "");
  return direction * (a - b);
}

document.querySelectorAll("#cases").forEach(enhance);
