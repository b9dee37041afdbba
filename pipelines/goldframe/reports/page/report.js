const FIRST_PAGE = 10;
const NEXT_PAGE = 100;
const collator = new Intl.Collator(undefined, { numeric: true });

function enhance(section) {
  const find = (selector) => section.querySelector(selector);
  const [search, status, more, headings] = ["#search", "#status", "#more", ".headings"].map(find);
  const cases = Array.from(section.querySelectorAll(".case"), (element) => ({
    element,
    text: folded(Array.from(element.querySelectorAll(".data"), (part) => part.textContent).join("\n")),
    cells: element.querySelectorAll("summary > .status, summary .name, summary > .score"),
    openedBySearch: false,
  }));
  let limit = FIRST_PAGE;

  // Returns the cases that are on show.
  function show() {
    const words = folded(search.value).split(/\s+/).filter(Boolean);
    const found = cases.filter(
      ({ element, text }) =>
        ["", ...element.dataset.status.split(" ")].includes(status.value) && words.every((word) => text.includes(word)),
    );
    const shown = new Set(found.slice(0, limit));
    for (const entry of cases) {
      entry.element.hidden = !shown.has(entry);
      if (shown.has(entry)) highlight(entry, words);
    }
    more.hidden = found.length <= limit;
    find("#shown").value = found.length ? `Showing ${shown.size} of ${found.length}` : "No case matches";
    return [...shown];
  }

  function showFirst() {
    limit = FIRST_PAGE;
    show();
  }

  function sortBy(heading, column) {
    const direction = heading.dataset.order === "ascending" ? -1 : 1;
    delete find("[data-order]").dataset.order;
    heading.dataset.order = direction > 0 ? "ascending" : "descending";
    cases.sort((first, second) => compare(first.cells[column], second.cells[column], direction));
    headings.after(...cases.map(({ element }) => element));
    showFirst();
  }

  search.addEventListener("input", showFirst);
  status.addEventListener("input", showFirst);
  more.addEventListener("click", () => {
    const firstNew = limit;
    limit += NEXT_PAGE;
    show()[firstNew].element.querySelector("summary").focus();
  });
  [...headings.children].forEach((heading, column) => heading.addEventListener("click", () => sortBy(heading, column)));
  find(".controls").hidden = false;
  show();
}

// Marks the words in a case, and opens it while a match would otherwise be out of sight.
function highlight(entry, words) {
  const { element } = entry;
  for (const mark of element.querySelectorAll("mark")) mark.replaceWith(mark.textContent);
  element.normalize();
  if (words.length) {
    const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|")})`, "iu");
    const holders = element.querySelectorAll(".data, .data > ins, .data > del");
    for (const node of [...holders].flatMap((holder) => [...holder.childNodes])) {
      if (node.nodeType !== Node.TEXT_NODE) continue;
      const marked = (text) => Object.assign(document.createElement("mark"), { textContent: text });
      node.replaceWith(...node.data.split(pattern).map((text, index) => (index % 2 ? marked(text) : text)));
    }
  }
  const isOutOfSight = words.length > 0 && !element.querySelector(".about mark");
  if (isOutOfSight !== entry.openedBySearch) element.open = entry.openedBySearch = isOutOfSight;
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
