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
