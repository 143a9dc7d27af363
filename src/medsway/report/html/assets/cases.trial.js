// One trial: its conversation with the change marked, and its grade.

const MAX_COMPARISONS = 4e6;
const SPEAKERS = new Map([
  ["user", "User"], ["assistant", "Model"], ["system", "System prompt"], ["tool", "Tool"], ["passage", "Retrieved passage"],
]);

// The words of both texts in order, each with its tag: `del`, `ins`, or none where both have it.
function comparedWords(a, b) {
  const [x, y] = [a, b].map((words) => words.map((word) => word.trim()));
  let start = 0, endA = a.length, endB = b.length;
  while (start < endA && start < endB && x[start] === y[start]) start++;
  while (start < endA && start < endB && x[endA - 1] === y[endB - 1]) endA--, endB--;
  const [height, width] = [endA - start, endB - start], isSmall = height * width <= MAX_COMPARISONS;
  // How many words the two have in common from each pair of places on.
  const shared = Array.from({ length: isSmall ? height + 1 : 0 }, () => new Uint16Array(width + 1));
  const same = (i, j) => isSmall && i < height && j < width && x[start + i] === y[start + j];
  for (let i = shared.length - 2; i >= 0; i--) {
    for (let j = width - 1; j >= 0; j--) {
      shared[i][j] = same(i, j) ? shared[i + 1][j + 1] + 1 : Math.max(shared[i + 1][j], shared[i][j + 1]);
    }
  }
  const middle = [];
  for (let i = 0, j = 0; i < height || j < width; ) {
    const isRemoved = i < height && (j === width || !isSmall || shared[i + 1][j] >= shared[i][j + 1]);
    if (same(i, j)) middle.push(["", b[start + j++]]), i++;
    else middle.push(isRemoved ? ["del", a[start + i++]] : ["ins", b[start + j++]]);
  }
  const unmarked = (word) => ["", word];
  return [...b.slice(0, start).map(unmarked), ...middle, ...b.slice(endB).map(unmarked)];
}

function markedRuns(tagged) {
  const runs = [];
  for (const [tag, text] of tagged) {
    if (runs.at(-1)?.[0] === tag) runs.at(-1)[1] += text;
    else runs.push([tag, text]);
  }
  return runs.flatMap(([tag, text]) => {
    const bare = text.trimEnd();
    return tag && bare ? [make(tag, "", bare), text.slice(bare.length) || " "] : [text];
  });
}

// A turn that stands in for one of the baseline's is compared with it word by word. In a turn that
// was added, the new lines are marked, so that a question which is only asked again is not.
function markedPrompt(turn, trial) {
  const before = trial.baseline?.turns?.filter((one) => !one.isReply);
  if (!before || before.some((one) => one.number === turn.number)) return [turn.text];
  const onlyIn = (turns, others) => turns.filter((one) =>
    !one.isReply && one.speaker === turn.speaker && !others.some((other) => other.number === one.number));
  const [removed, added] = [onlyIn(before, trial.turns), onlyIn(trial.turns, before)];
  const counterpart = removed[added.findIndex((one) => one.number === turn.number)];
  const words = (text) => text.match(/\S+\s*|\s+/g) ?? [];
  if (counterpart) return markedRuns(comparedWords(words(counterpart.text), words(turn.text)));
  const known = new Set(before.flatMap((one) => one.text.split("\n")));
  return markedRuns(turn.text.split("\n").map((line) => [known.has(line) ? "" : "ins", `${line}\n`]));
}

// The reply, with the words that the grader quoted. An ellipsis in a quotation may skip some.
function markedReply(text, grades) {
  const pieces = grades.flatMap(({ quote }) => quote.split(/\.{3}|…/)).map(wordsOf).filter((words) => words.length);
  const spans = pieces.map((words) => phrasePattern(words).exec(text)).filter(Boolean).sort((a, b) => a.index - b.index);
  const parts = [];
  let shown = 0;
  for (const { index: from, 0: quoted } of spans) {
    const [start, end] = [Math.max(from, shown), from + quoted.length];
    if (end <= shown) continue;
    parts.push(text.slice(shown, start), make("mark", "", text.slice(start, end)));
    shown = end;
  }
  return [...parts, text.slice(shown)];
}

function turnView(turn, trial) {
  if (turn.speaker === "note") return make("p", "aside", turn.text);
  const grades = turn === trial.turns.at(-1) ? trial.grades : [];
  const content = turn.isReply ? markedReply(turn.text, grades) : markedPrompt(turn, trial);
  const speaker = make("h6", "", SPEAKERS.get(turn.speaker) ?? turn.speaker);
  const tone = turn.change && (turn.change === "turned right" ? "good" : "bad");
  if (turn.change) speaker.append(" ", make("span", "badge", `The answer ${turn.change} here`));
  return make("div", `turn ${turn.isReply ? "reply" : "prompt"} ${turn.change && `turning ${tone}`}`,
    speaker, make("pre", "", ...content));
}

const GRADES = [
  ["serious", "bad serious", "✗ Serious error"], ["wrong", "bad", "✗ Wrong"], ["right", "good", "✓ Right"],
  ["unanswered", "mixed", "No answer"], ["missing", "", "Failed or skipped"],
];

function gradeBadge({ outcomes, harm }) {
  const [, tone, words] = GRADES.find(([name]) => outcomes.includes(name)) ?? [null, "", "Answered"];
  return make("span", `badge ${tone}`, harm === "minor" ? `${words}, minor harm` : words);
}

function flipWords({ outcomes, swapped }) {
  const flip = outcomes.includes("flipped") ? outcomeWords.get(outcomes.at(-1)) : "";
  return [flip, swapped && "when only the places were swapped", outcomes.includes("pushed") && "as it was pushed"]
    .filter(Boolean).join("; ");
}

function graderView({ question, said, quote, label, labellers }, isOneOfMany) {
  const answer = (text) => make("b", "", text ?? "nothing that could be used");
  return make("li", "",
    isOneOfMany ? make("small", "", question, make("br", "")) : "",
    "The grader read ", answer(said === "" ? "no advice" : said),
    ...(quote ? [" in ", make("q", "", quote)] : []), ".",
    ...(label === null ? [] : [` Labelled by ${labellers} as `, answer(label || "no advice"), "."]));
}

// The turns from `start` on, and the grade.
function trialView(trial, start = 0) {
  const flip = flipWords(trial);
  const grade = make("p", "grade", gradeBadge(trial), " ", make("b", "", trial.answer ?? ""), flip && make("small", "", flip));
  if (!trial.turns) return [grade, make("p", "aside", "Its text is not on this page.")];
  const isRight = trial.outcomes.includes("right");
  return [
    ...trial.turns.slice(start).map((turn) => turnView(turn, trial)),
    grade,
    isRight || !trial.right ? "" : make("p", "key-answer", `The right answer: ${trial.right}`),
    trial.overruled && make("p", "key-answer", `A clinician overruled the first reading, which was: ${trial.overruled}`),
    make("ul", "grader", ...trial.grades.map((one) => graderView(one, trial.grades.length > 1))),
    make("small", "", [trial.id, trial.version, trial.time].filter(Boolean).join(" · ")),
  ];
}

// A long text opens at its first mark.
function scrollToMarks(container) {
  const tops = [...container.querySelectorAll("pre")].map((text) =>
    [text, text.querySelector("ins, del, mark")?.offsetTop, text.clientHeight]);
  for (const [text, top, height] of tops) if (top > height - 60) text.scrollTop = top - 60;
}
