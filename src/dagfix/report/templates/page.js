// Cuts long lists, filters and sorts. Without it the page shows everything.
const lists = new Map();

function refresh(list) {
  const state = lists.get(list);
  const items = [...list.children];
  const matching = items.filter((item) => item.textContent.toLowerCase().includes(state.query));
  const shown = new Set(state.all ? matching : matching.slice(0, Number(list.dataset.limit)));
  for (const item of items) item.hidden = !shown.has(item);
  state.button.hidden = shown.size === matching.length;
  state.button.textContent = `Show all ${matching.length.toLocaleString("en")}`;
}

for (const list of document.querySelectorAll("[data-limit]")) {
  const state = { query: "", all: false, button: document.createElement("button") };
  state.button.className = "more";
  state.button.onclick = () => {
    state.all = true;
    refresh(list);
  };
  (list.tagName === "TBODY" ? list.closest(".card") : list).after(state.button);
  lists.set(list, state);
  refresh(list);
}

for (const input of document.querySelectorAll("[data-filters]")) {
  const target = document.getElementById(input.dataset.filters);
  input.hidden = false;
  input.oninput = () => {
    for (const [list, state] of lists) {
      if (!target.contains(list)) continue;
      state.query = input.value.trim().toLowerCase();
      refresh(list);
    }
  };
}

for (const button of document.querySelectorAll(".sortable th button")) {
  button.onclick = () => {
    const header = button.parentElement;
    const body = header.closest("table").tBodies[0];
    const isNumber = header.classList.contains("number");
    const descending = header.ariaSort ? header.ariaSort === "ascending" : isNumber;
    for (const other of header.parentElement.cells) other.ariaSort = null;
    header.ariaSort = descending ? "descending" : "ascending";
    const cell = (row) => row.cells[header.cellIndex];
    const compare = isNumber
      ? (one, other) => cell(one).dataset.value - cell(other).dataset.value
      : (one, other) => cell(one).textContent.localeCompare(cell(other).textContent);
    body.append(...[...body.rows].sort((one, other) => (descending ? compare(other, one) : compare(one, other))));
    refresh(body);
  };
}
