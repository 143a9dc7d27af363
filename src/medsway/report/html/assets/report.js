"use strict";
// Text from data and models reaches the page only through `make`, which never parses it.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const link = (href, className, ...children) => Object.assign(make("a", className, ...children), { href });

// Provenance

function facts(title, entries) {
  const known = Object.entries(entries).filter(([, value]) => value);
  const rows = known.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]);
  return rows.length ? [make("h4", "", title), make("dl", "facts", ...rows)] : [];
}

function endpointFacts(sources) {
  return [...new Set(sources.map(([, epoch]) => epoch))].flatMap((epoch) => {
    const own = sources.filter((source) => source[1] === epoch);
    const joined = (i) => [...new Set(own.map((source) => source[i]))].join(", ");
    const { name, endpoint, grade, facts: more } = data.endpoints[epoch];
    const entries = { endpoint, grade, "versions that replied": joined(2), epoch };
    return facts(`Model: ${name} (${joined(0)})`, { ...entries, ...more });
  });
}

function showProvenance(id) {
  const [label, text, trials, ...shared] = data.numbers[id];
  const [[first, last], sources, datasets, sets, warnings, [commit, release], [itsCases, isExact]] =
    shared.map((index) => data.shared[index]);
  const notes = sets.filter((key) => Object.hasOwn(data.notes, key));
  byId("evidence").replaceChildren(
    make("p", "label", label),
    make("h3", "", text),
    itsCases && make("p", "", link(itsCases, "", "Read the cases behind it"),
      isExact ? "" : make("small", "", " The list may hold other trials too.")),
    make("ul", "warnings", ...warnings.map((warning) => make("li", "", warning))),
    ...facts("This number", {
      id,
      "check it with": make("code", "command", `medsway audit ${id} --verify`),
      "trials behind it": trials.toLocaleString("en"),
      "first reply": first,
      "last reply": last,
      commit: commit || "none: the project had no commit",
      "medsway release": release,
    }),
    ...endpointFacts(sources),
    ...datasets.flatMap((key) => facts(`Data: ${key}`, data.datasets[key] ?? {})),
    ...facts("Notes", Object.fromEntries(notes.map((key) => [key, data.notes[key].join(" ")]))),
  );
  byId("provenance").showModal();
  byId("provenance").scrollTop = 0;
}

document.addEventListener("click", ({ target }) => {
  const anchor = target.closest("a");
  if (target.dataset.id) showProvenance(target.dataset.id);
  else if (target === byId("provenance")) target.close();
  else if (anchor?.hash) {
    byId("provenance").close();
    const linked = byId(decodeURIComponent(anchor.hash.slice(1)));
    if (linked) linked.open = true;
  }
});
