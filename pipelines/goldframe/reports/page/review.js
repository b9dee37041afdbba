const { storageKey, fileName, dimensions, items } = JSON.parse(document.querySelector("#review").textContent);
const byId = (id) => document.getElementById(id);
const form = document.querySelector("form");
const articles = document.querySelectorAll("article");
const scales = [...form.querySelectorAll(".scale")];
const [jump, reference, note, decision] = ["jump", "reference", "note", "decision"].map(byId);

// Each entry is stored under a key of its own, so that two tabs do not undo each other's work.
const unstored = new Map();
let hasUnsavedWork = false;

function load(key) {
  try {
    return unstored.get(key) ?? localStorage.getItem(`${storageKey}/${key}`) ?? "";
  } catch {
    return "";
  }
}

function save(key, value) {
  try {
    localStorage.setItem(`${storageKey}/${key}`, value);
    unstored.delete(key);
  } catch {
    unstored.set(key, value);
    byId("unsaved").hidden = false;
    hasUnsavedWork = true;
  }
}

// Scores and notes are about one output. The reference and the decision are shared by all outputs of a case.
const keysOf = (index) => ({
  scores: dimensions.map((_, dimension) => `${index}/score/${dimension}`),
  note: `${index}/note`,
  reference: `${items[index].first}/reference`,
  decision: `${items[index].first}/decision`,
});

let current = Math.min(Number(load("position")), items.length - 1);
let currentScale = 0;

function go(index) {
  if (!(index in items)) return;
  articles[current].hidden = true;
  [current, currentScale] = [index, 0];
  articles[current].hidden = false;
  save("position", current);
  jump.selectedIndex = current;
  byId("previous").disabled = current === 0;
  byId("next").disabled = current === items.length - 1;
  for (const button of form.querySelectorAll(".copy")) button.hidden = !(button.value in items[current].copies);
  fill();
  scrollTo(0, 0);
}

function fill() {
  const keys = keysOf(current);
  scales.forEach((scale, index) => {
    scale.hidden = !items[current].output_hash;
    scale.classList.toggle("current", scales.length > 1 && index === currentScale);
    press(scale, load(keys.scores[index]));
  });
  press(decision, load(keys.decision));
  reference.value = load(keys.reference);
  note.value = load(keys.note);
  showProgress();
}

function press(fieldset, value) {
  for (const button of fieldset.querySelectorAll("button")) button.ariaPressed = button.value === value;
  for (const input of fieldset.querySelectorAll("input")) input.value = value;
}

function showProgress() {
  const text = reference.value;
  byId("broken").hidden = !(items[current].structured && /^\s*[[{]/.test(text) && !isJson(text));
  const done = items.map((_, index) => Object.keys(entered(index)).length > 0);
  done.forEach((isDone, index) => {
    const label = `${index + 1} of ${items.length}${isDone ? " ✓" : ""}`;
    if (jump.options[index].text !== label) jump.options[index].text = label;
  });
  byId("progress").value = `${done.filter(Boolean).length} of ${items.length} reviewed`;
}

// The cells of an item's row that the reviewer filled. A case's own cells go on its first row.
function entered(index) {
  const [keys, item] = [keysOf(index), items[index]];
  const cells = dimensions.map((dimension, place) => [`human.${dimension}`, load(keys.scores[place])]);
  cells.push(["note", load(keys.note)]);
  if (item.first === index) {
    const text = load(keys.reference);
    const column = item.structured && isJson(text) ? "reference:json" : "reference";
    cells.push([column, text === item.copies.reference ? "" : text]);
    cells.push(["decision", load(keys.decision)]);
  }
  return Object.fromEntries(cells.filter(([, value]) => value.trim()));
}

function isJson(text) {
  try {
    return JSON.parse(text) !== null;
  } catch {
    return false;
  }
}

// A spreadsheet would run a cell that starts like a formula. goldframe takes the apostrophe off again.
function csvCell(value) {
  const text = String(value ?? "");
  const isFormula = /^'*[=+\-@\t\r]/.test(text) && !/^[+-]?\d+(\.\d+)?$/.test(text);
  return /[",\r\n]|^\s/.test(text) || isFormula ? `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"` : text;
}

function sheet() {
  const rows = [];
  items.forEach(({ id, model, attempt, output_hash }, index) => {
    const cells = entered(index);
    const names = Object.keys(cells);
    const result = names.some((name) => name.startsWith("human.")) ? { model, attempt, output_hash } : {};
    if (names.length) rows.push({ id, ...result, ...cells });
  });
  const scores = dimensions.map((dimension) => `human.${dimension}`);
  const offered = ["model", "attempt", "output_hash", ...scores, "reference", "reference:json", "note", "decision"];
  const columns = ["id", ...offered.filter((column) => rows.some((row) => column in row))];
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  // Without the byte order mark, Excel would not read the file as UTF-8.
  return `\ufeff${lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("")}`;
}

function download() {
  const href = URL.createObjectURL(new Blob([sheet()], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  hasUnsavedWork = false;
}

// Choosing what is already chosen takes the choice back.
function choose(key, value) {
  save(key, load(key) === value ? "" : value);
  fill();
}

function onKey(event) {
  if (event.key === "Escape") return event.target.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea, input, select")) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const controls = [scales[currentScale], decision, reference.parentElement, note.parentElement]
    .filter((group) => group && !group.hidden)
    .flatMap((group) => [...group.querySelectorAll("[data-key]")]);
  const control = controls.find(({ dataset }) => dataset.key === event.key.toLowerCase());
  if (step) go(current + step);
  else if (control?.matches("textarea")) control.focus();
  else control?.click();
  if (step || control) event.preventDefault();
}

scales.forEach((scale, index) => {
  scale.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (!button) return;
    currentScale = (index + 1) % scales.length;
    choose(keysOf(current).scores[index], button.value);
  });
  scale.addEventListener("input", ({ target }) => {
    save(keysOf(current).scores[index], target.validity.valid ? target.value : "");
    showProgress();
  });
});
for (const button of decision.querySelectorAll("button")) {
  button.addEventListener("click", () => choose(keysOf(current).decision, button.value));
}
for (const box of [reference, note]) {
  box.addEventListener("input", () => {
    save(keysOf(current)[box.id], box.value);
    showProgress();
  });
}
for (const button of form.querySelectorAll(".copy")) {
  button.addEventListener("click", () => {
    save(keysOf(current).reference, items[current].copies[button.value]);
    fill();
    reference.focus();
  });
}
form.addEventListener("submit", (event) => event.preventDefault());
byId("previous").addEventListener("click", () => go(current - 1));
byId("next").addEventListener("click", () => go(current + 1));
byId("download").addEventListener("click", download);
jump.addEventListener("change", () => go(jump.selectedIndex));
document.addEventListener("keydown", onKey);
addEventListener("storage", fill);
addEventListener("beforeunload", (event) => hasUnsavedWork && event.preventDefault());

jump.append(...items.map(() => new Option()));
go(current);
