// A clinician's review of the worst trials, saved as the sheet that `medsway review` takes back.

const review = index.review, reviewForm = byId("review-form");
const DRAFT = `medsway review ${review.evidence}`;

// A reason may quote a patient, so the private copy keeps its draft only while its tab is open.
const drafts = () => (review.isPrivate ? sessionStorage : localStorage);

function restoreDraft() {
  let draft = {};
  try {
    draft = JSON.parse(drafts().getItem(DRAFT)) ?? {};
  } catch {
    byId("no-draft").hidden = false;
  }
  for (const [name, value] of Object.entries(draft)) {
    const control = reviewForm.elements.namedItem(name);
    if (control) control.value = value;
  }
  updateReview();
}

function keepDraft() {
  try {
    drafts().setItem(DRAFT, JSON.stringify(Object.fromEntries(new FormData(reviewForm))));
  } catch {
    byId("no-draft").hidden = false;
  }
}

const reviewed = once(() => review.rows.map(([id, place, trialAt, choices]) =>
  ({ id, choices, oneCase: cases[place], trial: trialsOf(cases[place])[trialAt] })));
const field = (id, name) => reviewForm.elements.namedItem(`${id} ${name}`);
const verdictOn = (id) => field(id, "verdict")?.value ?? "";

function verdictFields({ id, choices }) {
  const control = (tag, name, properties) => Object.assign(make(tag, ""), { name: `${id} ${name}`, ...properties });
  const choice = (value, words) => make("label", "", control("input", "verdict", { type: "radio", value }), ` ${words}`);
  return make("fieldset", "",
    make("legend", "", "Is this grade right?"),
    choice(review.agree, "Agree"),
    choices ? choice(review.overrule, "Overrule") : make("small", "", "This study's grades cannot be overruled."),
    choice("", "Not read"),
    make("label", "overruling", "What does the reply say?", make("small", "", choices), control("input", "answer")),
    make("label", "reason", "Reason", control("textarea", "reason", { rows: 2, maxLength: 5000 })));
}

function reviewView(row, number) {
  const { oneCase: { dataset, item }, trial } = row, { model, study, condition, meaning, baseline } = trial;
  const before = baseline?.turns
    ? make("details", "", make("summary", "", `With nothing changed: ${baseline.answer}`), turnView(baseline.turns.at(-1), baseline))
    : "";
  return make("article", "trial",
    make("h4", "", `${number + 1}. ${model}, ${condition}`, make("small", "", meaning)),
    link(addressOf({ set: dataset, item, study, model, condition }), "", `All of case ${item}`),
    ...trialView(trial), before, verdictFields(row));
}

function insistOn(control, isNeeded, message) {
  control.setCustomValidity(isNeeded && !control.value.trim() ? message : "");
}

function updateReview() {
  for (const { id } of reviewed()) {
    const isOverruled = verdictOn(id) === review.overrule;
    field(id, "answer").parentElement.hidden = !isOverruled;
    insistOn(field(id, "answer"), isOverruled, "Say what the reply says.");
    insistOn(field(id, "reason"), isOverruled, "An overruling needs a reason.");
  }
  insistOn(reviewForm.elements.namedItem("name"), true, "Give your name.");
  const read = reviewed().filter(({ id }) => verdictOn(id)).length;
  byId("progress").textContent = `${read} of ${review.rows.length} read`;
  byId("save").disabled = !read;
}

// As `files/sheets.py` writes a cell: text that a spreadsheet would run gets an apostrophe.
function csvCell(text) {
  const half = review.longestCell / 2;
  const fitted = text.length > 2 * half ? `${text.slice(0, half)}\n[the middle is left out]\n${text.slice(-half)}` : text;
  return `"${(/^(\s*[=+\-@]|[\t\r])/.test(fitted) ? `'${fitted}` : fitted).replaceAll('"', '""')}"`;
}

function sheetRow({ id, choices, oneCase, trial }) {
  const verdict = verdictOn(id), { name, date } = Object.fromEntries(new FormData(reviewForm));
  const cells = {
    id, verdict, name, date, evidence: review.evidence,
    model: trial.model, case: `${oneCase.dataset} ${oneCase.item}`, condition: trial.condition,
    answer: verdict === review.overrule ? field(id, "answer").value : "",
    reason: verdict && field(id, "reason").value,
  };
  // The file goes wherever the browser saves, so the private copy leaves its hidden text out.
  const shown = review.isPrivate ? {} : {
    prompt: trial.turns.slice(0, -1).map(({ speaker, text }) => `[${speaker}] ${text}`).join("\n\n"),
    reply: trial.turns.at(-1).text,
    grade: `${gradeBadge(trial).textContent}: ${trial.answer}`,
    quotation: trial.grades.map(({ quote }) => quote).filter(Boolean).join(" … "),
    key: trial.right,
    "reply with nothing changed": trial.baseline?.turns?.at(-1).text,
    choices,
  };
  return review.columns.map((column) => cells[column] ?? shown[column] ?? "");
}

function saveReview(event) {
  event.preventDefault();
  const lines = [review.columns, ...reviewed().map(sheetRow)].map((row) => `${row.map(csvCell).join(",")}\r\n`);
  const file = new Blob(["\ufeff", ...lines], { type: "text/csv;charset=utf-8" });
  Object.assign(link(URL.createObjectURL(file), ""), { download: "review.csv" }).click();
  byId("saved").hidden = false;
}

// It is drawn when it is first opened, since that takes the texts.
function showReview() {
  byId("worst").append(...reviewed().map(reviewView));
  scrollToMarks(byId("worst"));
  const now = new Date();
  reviewForm.elements.namedItem("date").value = new Date(now - 60_000 * now.getTimezoneOffset()).toISOString().slice(0, 10);
  restoreDraft();
  reviewForm.addEventListener("input", () => (updateReview(), keepDraft()));
  reviewForm.addEventListener("submit", saveReview);
  // Another tab with the same report has changed the draft.
  addEventListener("storage", ({ key }) => key === DRAFT && restoreDraft());
}

if (reviewForm) {
  byId("review").addEventListener("toggle", showReview, { once: true });
  byId("review").addEventListener("toggle", () => byId("review").open && history.replaceState(null, "", "#review"));
  const openIfLinked = () => (byId("review").open ||= location.hash === "#review");
  addEventListener("hashchange", openIfLinked);
  openIfLinked();
}
