// The page follows its address: a control changes the address, and `render` draws what that says.
// So a reload, the Back button and a colleague's link all show the same thing.

const FIRST_PAIR = { x1: "job satisfaction", x2: "turnover intention" };
const EXAMPLE = [
  "burnout",
  "workload",
  "job satisfaction",
  "job performance",
  "neuroticism",
  "age",
];

const earlierLists = [];
let study;

/** Names as they are listed, each once. */
function distinct(names) {
  const spelled = names.map((name) => name.trim().slice(0, LONGEST_NAME)).filter(Boolean);
  return [...new Set(spelled.map((name) => lookUp(name)?.name ?? name))];
}

function readAddress() {
  const given = new URLSearchParams(location.search);
  const name = (key) => distinct([given.get(key) ?? ""])[0] ?? "";
  const pair = given.has("x1") || given.has("x2") ? { x1: name("x1"), x2: name("x2") } : FIRST_PAIR;
  return { ...pair, n: given.get("n") ?? "", v: distinct(given.getAll("v")), show: name("show") };
}

function change(changes) {
  const before = readAddress();
  const { x1, x2, v, ...optional } = { ...before, ...changes };
  const given = Object.entries(optional).filter(([, value]) => value);
  const query = new URLSearchParams([
    ["x1", x1],
    ["x2", x2],
    ...given,
    ...v.map((name) => ["v", name]),
  ]);
  if (JSON.stringify(before) !== JSON.stringify({ ...before, ...changes })) {
    history.pushState(null, "", `?${query}`);
  }
  return render();
}

const tell = (message) => (byId("list-message").textContent = message);

/** Replace the study's variables, unless there are too many. Returns whether it did. */
function setList(names, message) {
  const v = distinct(names);
  if (v.length > MOST_VARIABLES) {
    tell(
      `That makes ${v.length} variables, and the most is ${MOST_VARIABLES}. Nothing was changed.`,
    );
    return false;
  }
  if (`${v}` !== `${readAddress().v}`) earlierLists.push(readAddress().v);
  tell(message);
  change({ v });
  return true;
}

/** Replace an element's content. If that takes away the focus, give it to `fallback`. */
function fill(id, children, fallback) {
  const holder = byId(id);
  const place = [...holder.querySelectorAll("button")].indexOf(document.activeElement);
  holder.replaceChildren(...children.filter(Boolean));
  if (place >= 0) (holder.querySelectorAll("button")[place] ?? byId(fallback)).focus();
}

const drawn = {};
/** Whether a part of the page has to be drawn again, because what it shows has changed. */
function isStale(part, ...shown) {
  const before = drawn[part];
  drawn[part] = JSON.stringify(shown);
  return drawn[part] !== before;
}

async function render() {
  const address = location.search;
  const state = readAddress();
  const { x1, x2 } = state;
  const size = Number(state.n.replace(/[,\s](?=\d{3}\b)/g, ""));
  const n = Number.isInteger(size) && size >= 4 ? size : null;
  const names = state.v.slice(0, MOST_VARIABLES);
  if (state.v.length > names.length) {
    tell(`The address names ${state.v.length} variables. These are the first ${MOST_VARIABLES}.`);
  }
  showFirst(x1);
  showSecond(x2);
  byId("n").value = state.n;
  byId("n").ariaInvalid = Boolean(state.n && !n);
  byId("n-message").textContent =
    state.n && !n ? `A sample size is a whole number, 4 or more. Using ${INDEX.typicalN}.` : "";
  byId("undo").ariaDisabled = !earlierLists.length;
  byId("clear").ariaDisabled = !names.length;
  byId("example").hidden = names.length > 0;
  if (isStale("list", names)) fill("chosen", chosenList(names, setList), "add");

  const needed = [x1, x2, ...names].map(lookUp).filter(Boolean);
  const loaded = await load(needed).then(
    () => true,
    () => false,
  );
  if (address !== location.search) return; // the reader has moved on
  if (!loaded) return showFailure();

  if (isStale("pair", x1, x2, n)) {
    fill("answer", pairAnswer({ x1, x2, n }, change), "answer");
    fill("readings", pairReadings(state));
  }
  if (isStale("study", names, n)) drawStudy(names, n);
  if (study.variables.length > 1) {
    const shown = Math.max(0, study.variables.indexOf(lookUp(state.show)));
    byId("show").selectedIndex = shown;
    if (isStale("intervals", names, n, shown)) fill("intervals", [intervalTable(study, shown)]);
  }
}

function drawStudy(names, n) {
  study = makeStudy(names, n);
  const { length } = study.variables;
  const more = length === 1 && paragraph("Add another variable to see a matrix.");
  fill("study-notes", [...studyNotes(study, names, setList), more], "add");
  byId("study").hidden = length < 2;
  byId("saved").textContent = "";
  byId("cell").textContent = "Point at a cell for its interval, or select it for the whole answer.";
  fill("heatmap", [length > 1 && matrixGrid(study, openPair)]);
  fill("printed", printedMatrix(study));
  fill(
    "show",
    study.variables.map(({ name }) => element("option", {}, name)),
  );
  byId("r-code").value = rCode(study);
}

function showFailure() {
  const failure = () => [
    paragraph("The predictions could not be loaded. ", button("Try again", render)),
  ];
  fill("answer", failure(), "answer");
  fill("readings", []);
  fill("study-notes", readAddress().v.length ? failure() : [], "add");
  byId("study").hidden = true;
  drawn.pair = drawn.study = null;
}

async function openPair(x1, x2) {
  await change({ x1, x2 });
  byId("answer").focus({ preventScroll: true });
  byId("explorer").scrollIntoView({ block: "center" });
}

async function copy(text, what, report, otherwise) {
  try {
    await navigator.clipboard.writeText(text);
    byId(report).textContent = `Copied ${what}.`;
  } catch {
    byId(report).textContent = `The browser would not copy ${what}. ${otherwise}`;
  }
}

const setter = (key) => (name) => change({ [key]: lookUp(name)?.name ?? name });
const showFirst = nameField("x1", setter("x1"), setter("x1"));
const showSecond = nameField("x2", setter("x2"), setter("x2"));
const showAdded = nameField("add", (name) => {
  const { v } = readAddress();
  const isNew = distinct([...v, name]).length > v.length;
  const message = isNew ? `Added ${name}.` : `${name} is in the list already.`;
  if (!setList([...v, name], message)) showAdded(name);
});

const actions = {
  "use-pasted"() {
    const names = splitNames(byId("pasted").value);
    const { length } = distinct(names);
    const repeats = length < names.length ? " Repeated names count once." : "";
    if (!length) tell("There are no names to use. Paste one on each line.");
    else setList(names, `The list now has ${length} variable${length > 1 ? "s" : ""}.${repeats}`);
  },
  example() {
    setList(EXAMPLE, "This is an example.");
    byId("clear").focus();
  },
  clear: () => readAddress().v.length && setList([], "Cleared the list. Undo brings it back."),
  undo() {
    if (!earlierLists.length) return;
    tell("Undid the last change.");
    change({ v: earlierLists.pop() });
  },
  "copy-link": () => copy(location.href, "the link", "linked", "It is in the address bar."),
  "copy-r": () => copy(byId("r-code").value, "the R code", "saved", "It is below."),
  "save-matrix": () => download("predicted-matrix.csv", matrixCsv(study)),
  "save-pairs": () => download("predicted-pairs.csv", pairsCsv(study)),
  "save-image": async () => download("predicted-matrix.png", await matrixImage(study)),
};
for (const [id, action] of Object.entries(actions)) byId(id).onclick = () => void action();

byId("n").placeholder = `${INDEX.typicalN} (typical)`;
byId("n").onchange = ({ target }) => change({ n: target.value.trim() });
byId("show").onchange = ({ target }) => change({ show: target.value });
byId("guess-note").textContent = GUESS_NOTE;
byId("listed").textContent =
  `Search ${count(INDEX.variables.length)} variables, under ${count(LISTED.length)} names.`;
addEventListener("popstate", () => {
  tell("");
  render();
});
render();
