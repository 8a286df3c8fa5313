// Folds long lists, filters and sorts. Without it the page shows everything.
const lists = new Map();

function refresh(list) {
  const state = lists.get(list);
  const items = [...list.children];
  const matches = (item) => (item.dataset.match ?? item.textContent).toLowerCase().includes(state.query);
  const matching = items.filter(matches);
  const shown = new Set(state.all ? matching : matching.slice(0, Number(list.dataset.limit || Infinity)));
  for (const item of items) {
    item.classList.toggle("unmatched", !matches(item));
    // The browser's own search still finds what is folded, and unfolds it.
    if (shown.has(item) || !matches(item)) item.removeAttribute("hidden");
    else item.setAttribute("hidden", "until-found");
  }
  state.button.hidden = shown.size === matching.length;
  state.button.textContent = `Show all ${matching.length.toLocaleString("en")}`;
  list.closest(".filtered")?.classList.toggle("unmatched", !matching.length);
  return matching.length;
}

for (const list of document.querySelectorAll("[data-limit]")) {
  const state = { query: "", all: false, button: document.createElement("button") };
  const unfold = () => {
    state.all = true;
    refresh(list);
  };
  state.button.className = "more";
  state.button.onclick = unfold;
  list.addEventListener("beforematch", unfold);
  (list.tagName === "TBODY" ? list.closest(".card") : list).after(state.button);
  lists.set(list, state);
  refresh(list);
}

for (const input of document.querySelectorAll("[data-filters]")) {
  const target = document.getElementById(input.dataset.filters);
  const message = Object.assign(document.createElement("p"), { className: "nothing", role: "status", hidden: true });
  (target.closest(".card") ?? target).after(message);
  const filter = () => {
    let found = 0;
    for (const [list, state] of lists) {
      if (!target.contains(list)) continue;
      state.query = input.value.trim().toLowerCase();
      found += refresh(list);
    }
    message.hidden = found > 0;
    message.textContent = `Nothing matches “${input.value.trim()}”.`;
  };
  input.hidden = false;
  input.oninput = filter;
  // After Back, the browser puts the text in again, a moment after this event and without one of its own.
  addEventListener("pageshow", () => setTimeout(filter));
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
  };
}

// A click anywhere in a file's row opens it.
document.getElementById("file-rows")?.addEventListener("click", (event) => {
  const costs = event.target.closest("tr").querySelector("details");
  if (costs && !event.target.closest("details")) costs.open = !costs.open;
});

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  for (const details of closed) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of closed) details.open = false;
});
