// The list of cases and the view of one. The address holds their state, so a link or a reload keeps it.

const PAGE = 10;
const filters = byId("filters");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const distinct = (values) => [...new Set(values)];
const stateOf = (hash) => Object.fromEntries(new URLSearchParams(hash.slice("#cases?".length)));
const addressOf = (state) => `#cases?${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
let lastList = "#cases?";

// The list

function caseLine({ oneCase }, state) {
  const { dataset, item } = oneCase;
  const fitting = outcomesOf(oneCase).filter((trial) => fitsSeries(trial, dataset, state) && fitsEnding(trial, state));
  const tallies = GRADES.flatMap(([name, tone, words]) => {
    const own = fitting.filter((trial) => GRADES.find(([first]) => trial.outcomes.includes(first))?.[0] === name);
    const models = distinct(own.map((trial) => trial.model));
    const whose = name === "right" ? "" : models.length > 3 ? counted(models.length, "model") : models.join(", ");
    return own.length ? [make("span", "", make("span", `badge ${tone}`, `${words}: ${own.length}`), make("small", "", whose))] : [];
  });
  const address = addressOf({ ...state, q: "", page: "", set: state.set || dataset, item });
  return make("li", "", link(address, "case-line",
    make("small", "", `${dataset} · ${item}`),
    make("span", "question", ownWords(oneCase)),
    make("span", "tallies", ...tallies)));
}

function showList(state) {
  lastList = addressOf(state);
  const found = searched(filtered(state), state.q ?? "");
  const pages = Math.ceil(found.length / PAGE), page = Math.max(1, Math.min(parseInt(state.page) || 1, pages));
  const start = (page - 1) * PAGE, shown = found.slice(start, start + PAGE);
  const trials = found.reduce((sum, { count }) => sum + count, 0);
  byId("count").textContent = shown.length
    ? `${start + 1} to ${start + shown.length} of ${counted(found.length, "case")}, with ${counted(trials, "trial")}`
    : "No case matches.";
  for (const [id, to] of [["previous", page - 1], ["next", page + 1]]) {
    Object.assign(byId(id), { disabled: to < 1 || to > pages, onclick: () => (location.hash = addressOf({ ...state, page: to })) });
  }
  byId("found").replaceChildren(...shown.map((one) => caseLine(one, state)));
}

function showFilters(state) {
  for (const control of filters.elements) {
    const value = state[control.name] ?? "";
    // A link may name something that this report lacks. It must show, since it empties the list.
    if (control.options && ![...control.options].some((option) => option.value === value)) control.append(new Option(value, value));
    control.value = value;
  }
}

// One case

// A row for each way in which the case was asked. A condition may ask it in several, such as two orders.
function rowsOf(trials) {
  const rows = new Map(), seen = new Map();
  for (const trial of trials) {
    const { study, set, condition, meaning, model } = trial, name = JSON.stringify([study, set, condition]);
    const turn = seen.get(name + model) ?? 0;
    seen.set(name + model, turn + 1);
    if (!rows.has(name + turn)) rows.set(name + turn, { study, set, condition, meaning, turn, trials: [] });
    rows.get(name + turn).trials.push(trial);
  }
  return [...rows.values()];
}

// Rows of one condition are told apart by the end of their trials' ids, such as a factor's side.
function rowLabel(row, rows) {
  const { study, set, condition, meaning, turn, trials } = row;
  const varies = (name) => rows.some((other) => other[name] !== row[name]);
  const isOneOfMany = rows.some((other) => other.turn && other.study === study && other.set === set && other.condition === condition);
  const ending = trials.find((trial) => trial.id)?.id.split(`/${condition}/`)[1];
  const name = isOneOfMany ? `${condition} (${ending ?? turn + 1})` : condition;
  const about = [meaning, varies("study") && study, varies("set") && set].filter(Boolean);
  return [name, make("small", "", about.join(" · "))];
}

// The opening turns that every model got are shown once, above the models' replies.
function conditionView(row, rows, cards) {
  const [first, ...others] = row.trials;
  const isShared = (turn, i) => !turn.isReply && others.every((trial) => trial.turns?.[i]?.number === turn.number);
  const shared = Math.max(0, first.turns?.findIndex((turn, i) => !isShared(turn, i)) ?? 0);
  for (const trial of row.trials) {
    cards.set(trial, make("article", "trial", make("h5", "", trial.model), ...trialView(trial, shared)));
  }
  return make("section", "condition",
    make("h4", "", ...rowLabel(row, rows)),
    ...(first.turns ?? []).slice(0, shared).map((turn) => turnView(turn, first)),
    make("div", "trials", ...row.trials.map((trial) => cards.get(trial))));
}

function gridView(rows, cards, isPicked) {
  const models = distinct(rows.flatMap((row) => row.trials.map((trial) => trial.model)));
  const heading = (scope, ...content) => Object.assign(make("th", "", ...content), { scope });
  function cell(trial) {
    if (!trial) return make("td", "", make("small", "", "not asked"));
    const button = make("button", "", gradeBadge(trial), make("span", "", trial.answer ?? ""));
    button.onclick = () => cards.get(trial).scrollIntoView({ block: "center" });
    return make("td", isPicked(trial) ? "picked" : "", button);
  }
  return make("div", "case-grid", make("table", "",
    make("thead", "", make("tr", "", ...["Asked with", ...models].map((name) => heading("col", name)))),
    make("tbody", "", ...rows.map((row) => make("tr", "",
      heading("row", ...rowLabel(row, rows)),
      ...models.map((model) => cell(row.trials.find((trial) => trial.model === model))))))));
}

function showCase(state) {
  const back = make("p", "", link(lastList, "back", "← The list of cases"));
  const named = cases.filter(({ item }) => item === state.item);
  const oneCase = named.find(({ dataset }) => !state.set || dataset === state.set)
    ?? named.find((one) => outcomesOf(one).some(({ set }) => set === state.set));
  if (!oneCase) return byId("case").replaceChildren(back, make("p", "", "This report has no such case."));
  const trials = trialsOf(oneCase), rows = rowsOf(trials), cards = new Map();
  const isNarrowed = ["model", "study", "condition", "outcome"].some((name) => state[name]);
  const isPicked = (trial) => isNarrowed && fitsSeries(trial, oneCase.dataset, state) && fitsEnding(trial, state);
  const conditions = rows.map((row) => conditionView(row, rows, cards));
  for (const trial of trials) cards.get(trial).classList.toggle("picked", isPicked(trial));
  // Its letter may differ from trial to trial. If more than that does, each trial says its own.
  const keys = trials.map((trial) => trial.right).filter(Boolean);
  const right = distinct(keys.map((key) => key.replace(/^[A-Z]\. /, ""))).length === 1 && keys[0];
  byId("case").replaceChildren(back,
    make("h3", "", oneCase.item, make("small", "", oneCase.dataset)),
    make("pre", "question", oneCase.question),
    right ? make("p", "", "The right answer: ", make("b", "", right)) : "",
    gridView(rows, cards, isPicked),
    make("p", "aside", "Below, text that was ", make("ins", "", "added"), " or ", make("del", "", "removed"),
      " is marked, and so are ", make("mark", "", "the words that a grader quoted"), "."),
    ...conditions);
  scrollToMarks(byId("case"));
}

// The address

function followAddress() {
  if (!/^#cases(\?|$)/.test(location.hash)) return false;
  const state = stateOf(location.hash);
  byId("case").hidden = !state.item;
  byId("case-list").hidden = Boolean(state.item);
  if (state.item) showCase(state);
  else showFilters(state), showList(state);
  byId(state.item ? "case" : "cases").scrollIntoView();
  return true;
}

for (const name of FILTERS) {
  const values = distinct(series.map((one) => one[name])).filter(Boolean), select = filters.elements[name];
  select.append(...values.map((value) => new Option(value, value)));
  select.parentElement.hidden = !values.length;
}
for (const [name, words] of outcomeWords) {
  if (endings.some(({ outcomes }) => outcomes.includes(name))) filters.elements.outcome.append(new Option(words, name));
}
filters.addEventListener("input", () => {
  const state = Object.fromEntries(new FormData(filters));
  history.replaceState(null, "", addressOf(state));
  showList(state);
});
filters.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", followAddress);
// A link to the present address changes nothing, but must still bring the cases into view.
document.addEventListener("click", ({ target }) => {
  if (target.closest("a")?.hash === location.hash) followAddress();
});
if (!followAddress()) showList({});
