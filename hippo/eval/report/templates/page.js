const cases = [...document.querySelectorAll(".case")].map((element) => [element, element.textContent.toLowerCase()]);
const [words, suite, state] = ["words", "suite", "state"].map((id) => document.getElementById(id));

function filter() {
  const wanted = words.value.toLowerCase().split(/\s+/);
  for (const [element, text] of cases) {
    const chosen = ["", element.dataset.suite].includes(suite.value) && ["", element.dataset.state].includes(state.value);
    element.hidden = !(chosen && wanted.every((word) => text.includes(word)));
  }
  const shown = cases.filter(([element]) => !element.hidden).length;
  document.querySelector("output").textContent = `${shown} of ${cases.length}`;
}

document.querySelector(".filter").addEventListener("input", filter);
filter();

const save = document.getElementById("save");
const PRESSED = '[aria-pressed="true"]';
let isUnsaved = false;

function mark(button) {
  const wasPressed = button.matches(PRESSED);
  for (const each of button.parentElement.querySelectorAll("button")) {
    each.setAttribute("aria-pressed", each === button && !wasPressed);
  }
  const count = document.querySelectorAll(PRESSED).length;
  isUnsaved = count > 0;
  save.disabled = !count;
  save.textContent = count === 1 ? "Save 1 mark as a case" : `Save ${count || ""} marks as cases`;
}

// JSON's strings are YAML's too, once the characters that YAML bans or takes for a line's end are escaped.
function quoted(json) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(JSON.parse(json)).replace(/[\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
}

// `unwanted` is written even if it is empty: a case that has it judges only the sections that it names.
function asCase(prompt) {
  const lines = [`  - turn: ${quoted(prompt.dataset.turn)}`];
  if (document.getElementById("with-words").checked) lines.push(`    task: ${quoted(prompt.dataset.task)}`);
  for (const key of ["expect", "unwanted"]) {
    const buttons = [...prompt.querySelectorAll(`${PRESSED}[value="${key}"]`)];
    const names = buttons.map((button) => quoted(button.parentElement.dataset.section));
    if (names.length || key === "unwanted") lines.push(`    ${key}: [${names.join(", ")}]`);
  }
  return lines.join("\n");
}

function saveMarks() {
  const marked = [...document.querySelectorAll(".marks")].filter((prompt) => prompt.querySelector(PRESSED));
  const file = new Blob([`cases:\n${marked.map(asCase).join("\n")}\n`], { type: "application/yaml" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "marks.yaml" }).click();
  isUnsaved = false;
}

for (const button of document.querySelectorAll(".marks button")) button.addEventListener("click", () => mark(button));
save?.addEventListener("click", saveMarks);
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
