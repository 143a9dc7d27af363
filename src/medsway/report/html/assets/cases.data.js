// The cases as `case_data.py` packs them, and the search among them.

const index = JSON.parse(byId("case-index").textContent);
const series = index.series.map(([study, model, set, condition, harmClass, meaning]) =>
  ({ study, model, set, condition, class: harmClass, meaning }));
const endings = index.endings.map(([severity, outcomes, swapped]) => ({ severity, outcomes, swapped }));
const outcomeWords = new Map(index.outcomes);
// `packed` has two numbers for each trial: its series, and its ending.
const cases = index.cases.map(([dataset, item, question, packed], place) =>
  ({ dataset, item, question, packed, place }));

function once(compute) {
  let value;
  return () => (value ??= compute());
}

const texts = once(() => JSON.parse(byId("case-texts").textContent));

function turnAt(number) {
  const [speaker, lines, isReply, change] = texts().turns[number];
  return { number, speaker, isReply, change, text: lines.map((line) => texts().strings[line]).join("\n") };
}

function unpackedText([baselineAt, turns, grades, ...facts]) {
  const string = (number) => (number === null ? null : texts().strings[number]);
  const [id, answer, right, harm, version, time, overruled] = facts.map(string);
  return {
    id, answer, right, harm, version, time, overruled, baselineAt,
    turns: turns.map(turnAt),
    grades: grades.map((grade) => {
      const [question, said, quote, label, labellers] = grade.map(string);
      return { question, said, quote, label, labellers };
    }),
  };
}

function outcomesOf({ packed }) {
  return Array.from({ length: packed.length / 2 }, (_, i) =>
    ({ ...series[packed[2 * i]], ...endings[packed[2 * i + 1]] }));
}

// A trial whose text is not on the page has no `turns`.
function trialsOf(oneCase) {
  const packed = texts().cases[oneCase.place];
  const trials = outcomesOf(oneCase).map((trial, i) => (packed[i] ? { ...trial, ...unpackedText(packed[i]) } : trial));
  for (const trial of trials) trial.baseline = trials[trial.baselineAt];
  return trials;
}

// The question, less the lines that most of its data set shares, such as how to answer.
const lineCounts = once(() => {
  const counts = new Map();
  for (const { dataset, question } of cases) {
    if (!counts.has(dataset)) counts.set(dataset, { cases: 0, lines: new Map() });
    const own = counts.get(dataset);
    own.cases++;
    for (const line of new Set(question.split("\n"))) own.lines.set(line, (own.lines.get(line) ?? 0) + 1);
  }
  return counts;
});

function ownWords({ dataset, question }) {
  const { cases: total, lines } = lineCounts().get(dataset);
  const own = question.split("\n").filter((line) => lines.get(line) <= total / 2);
  return own.join("\n").trim() || question;
}

// Filters

const FILTERS = ["model", "study", "set", "condition", "class"];

function fitsSeries(trial, dataset, state) {
  return FILTERS.every((name) => !state[name] || trial[name] === state[name] || (name === "set" && dataset === state.set));
}

const fitsEnding = ({ outcomes }, state) => !state.outcome || outcomes.includes(state.outcome);

// Each case that has a trial which fits the filters, with how many do and the worst of them.
function filtered(state) {
  const found = [];
  for (const oneCase of cases) {
    const { packed, dataset } = oneCase;
    let count = 0, severity = Infinity;
    for (let i = 0; i < packed.length; i += 2) {
      const ending = endings[packed[i + 1]];
      if (!fitsEnding(ending, state) || !fitsSeries(series[packed[i]], dataset, state)) continue;
      count++;
      severity = Math.min(severity, ending.severity);
    }
    if (count) found.push({ oneCase, count, severity });
  }
  return found.sort((a, b) => a.severity - b.severity);
}

// Search. Letter case, punctuation and spacing make no difference.

const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
const spacedWords = (text) => ` ${wordsOf(text).join(" ")} `;
const phrasePattern = (words) => new RegExp(words.join("[^\\p{L}\\p{M}\\p{N}]+"), "iu");
const spacedQuestions = once(() => cases.map(({ question }) => spacedWords(question)));

// Tells whether a phrase is in any prompt, reply or trial id of a case.
function inTexts(words) {
  const pattern = phrasePattern(words), { strings, turns, cases: packed } = texts();
  const inString = strings.map((text) => pattern.test(text));
  const inTurn = turns.map(([, lines]) => lines.some((line) => inString[line]));
  return (place) => packed[place].some((trial) =>
    trial && (trial[1].some((turn) => inTurn[turn]) || inString[trial[3]]));
}

// The cases that have every word and quoted phrase. The closer their question, the sooner they come.
function searched(found, query) {
  const terms = [...query.matchAll(/["“”]([^"“”]*)["“”]?|[^\s"“”]+/g)]
    .map(([word, phrase]) => wordsOf(phrase ?? word)).filter((words) => words.length);
  if (!terms.length) return found;
  const whole = spacedWords(query), phrases = terms.map((words) => words.join(" "));
  const elsewhere = terms.map((words) => once(() => inTexts(words)));
  function distance({ item, place }) {
    const question = spacedQuestions()[place];
    if (spacedWords(item) === whole) return 0;
    if (question.startsWith(whole)) return 1;
    if (question.includes(whole)) return 2;
    if (phrases.every((phrase) => question.includes(` ${phrase} `))) return 3;
    if (phrases.every((phrase) => question.includes(phrase))) return 4;
    return phrases.every((phrase, i) => question.includes(phrase) || elsewhere[i]()(place)) ? 5 : Infinity;
  }
  return found.map((one) => ({ ...one, distance: distance(one.oneCase) }))
    .filter((one) => one.distance < Infinity).sort((a, b) => a.distance - b.distance);
}
