// A study's variables: the list, its heat map, and one variable's intervals.

const MOST_VARIABLES = 30;
const PRINTED_COLUMNS = 10;

/** The names in pasted text: one a line, or one row of them. Numbers before them are dropped. */
function splitNames(text) {
  const tidy = (name) => {
    const bare = name.trim().replace(/^(\(?\d+[.)]\s*|[-•*]\s+)(?=\D)/, "");
    return lookUp(name) ? name.trim() : bare.replace(/^["“](.*)["”]$/, "$1");
  };
  const cells = (line) => line.map(tidy).filter((name) => /\p{L}/u.test(name));
  const lines = cells(text.split(/[\n\r\t]/));
  return lines.flatMap((line) => {
    const parts = cells(line.split(/[,;]/));
    return !lookUp(line) && (lines.length === 1 || parts.every(lookUp)) ? parts : [line];
  });
}

/** The listed variables among the names, with every pair's answer. The diagonal is null. */
function makeStudy(names, n) {
  const variables = names.map(lookUp).filter(Boolean);
  const cells = variables.map((a) => variables.map((b) => (a === b ? null : predict(a, b, n))));
  return { variables, cells, n, unlisted: names.filter((name) => !lookUp(name)) };
}

/** Orange for positive and purple for negative, always light enough for black numbers. */
function cellColour(r) {
  const strongest = r < 0 ? [140, 125, 190] : [230, 130, 20];
  const share = Math.min(1, Math.abs(r) / 0.7);
  return `rgb(${strongest.map((part) => Math.round(255 + share * (part - 255)))})`;
}

function chosenList(names, setList) {
  return names.map((name, place) =>
    element(
      "li",
      lookUp(name) ? {} : { class: "unlisted" },
      lookUp(name) ? name : `${name} (not listed)`,
      button("×", () => setList(names.toSpliced(place, 1), `Removed ${name}.`), {
        "aria-label": `Remove ${name}`,
      }),
    ),
  );
}

function studyNotes(study, names, setList) {
  const replace = (old) => (name) =>
    setList(names.with(names.indexOf(old), name), `Replaced “${old}” with ${name}.`);
  const twins = study.variables.flatMap((variable) => {
    const twin = study.variables.find(({ row }) => row === variable.row);
    const note = `${twin.name} and ${variable.name} are taken as two measures of one construct.`;
    return twin === variable ? [] : [paragraph(note)];
  });
  const warning = caution(study.variables);
  return [
    ...study.unlisted.map((name) => offerNearest(name, replace(name))),
    study.unlisted.length > 0 &&
      paragraph(
        "The charts and downloads leave out names that are not listed. With corrlib installed, " +
          "this gives the whole matrix: ",
        command("infill", ...names.flatMap((name) => ["--add", name])),
      ),
    ...twins,
    warning && paragraph(warning),
  ];
}

const describeCell = ({ variables, cells, n }, i, j) =>
  `${variables[i].name} with ${variables[j].name}: r = ${number(cells[i][j].r)}, ` +
  `${basis(cells[i][j])}. 90% of ${studies(n)} should report ${interval(cells[i][j])}.`;

/** The heat map is a table. This makes its columns from `start` up to `end`. */
function matrixTable({ variables, cells }, start = 0, end = variables.length) {
  const cell = (answer) => {
    if (!answer) return element("td", {}, "1");
    const style = `background: ${cellColour(answer.r)}`;
    return element("td", { class: answer.papers ? "reported" : "guess", style }, marked(answer));
  };
  const heads = variables.map(({ name }, place) =>
    element("th", { scope: "col", title: name, "aria-label": name }, `${place + 1}`),
  );
  const rows = variables.map(({ name }, i) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, `${i + 1}. ${name}`),
      cells[i].slice(start, end).map(cell),
    ),
  );
  const corner = element("th", { scope: "col" }, "Predicted r");
  return element(
    "table",
    { class: "matrix", "aria-label": "Predicted correlations" },
    element("thead", {}, element("tr", {}, corner, heads.slice(start, end))),
    element("tbody", {}, rows),
  );
}

/** The heat map as one stop for the Tab key. Arrow keys move within it, and Enter opens a pair. */
function matrixGrid(study, openPair) {
  const table = matrixTable(study);
  const cellAt = (i, j) => table.tBodies[0].rows[i]?.querySelectorAll("td")[j];
  const placeOf = (cell) => [cell.parentNode.sectionRowIndex, cell.cellIndex - 1];
  const onPair = (act) => (event) => {
    if (!event.target.matches("td[class]")) return;
    act(...placeOf(event.target));
  };
  const describe = onPair((i, j) => (byId("cell").textContent = describeCell(study, i, j)));
  const open = onPair((i, j) => openPair(study.variables[i].name, study.variables[j].name));
  const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

  table.role = "grid";
  cellAt(1, 0).tabIndex = 0;
  table.onmouseover = describe;
  table.addEventListener("focusin", describe);
  table.onclick = open;
  table.onkeydown = (event) => {
    if (event.key === "Enter") open(event);
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    const [[i, j], [down, right]] = [placeOf(event.target), moves[event.key]];
    const next = cellAt(i + down, j + right);
    if (!next) return;
    next.tabIndex = 0;
    next.focus();
    next.scrollIntoView({ block: "nearest", inline: "nearest" });
    event.target.removeAttribute("tabindex");
  };
  return table;
}

/** Paper cannot scroll, so a wide matrix is printed in several parts. */
function printedMatrix(study) {
  const starts = study.variables.map((_, place) => place).filter((j) => j % PRINTED_COLUMNS === 0);
  return starts.map((start) => {
    const table = matrixTable(study, start, start + PRINTED_COLUMNS);
    table.createCaption().textContent = GUESS_NOTE;
    return table;
  });
}

function intervalTable({ variables, cells, n }, place) {
  const others = variables
    .map(({ name }, other) => ({ name, answer: cells[place][other] }))
    .filter(({ answer }) => answer)
    .sort((a, b) => b.answer.r - a.answer.r);
  const rows = others.map(({ name, answer }) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name, intervalBar(answer)),
      element("td", { class: answer.papers ? "reported" : "guess" }, marked(answer)),
      element("td", {}, `${shortNumber(answer.low)} to ${shortNumber(answer.high)}`),
    ),
  );
  const heads = [[`With ${variables[place].name}`, intervalAxis()], ["r"], ["90% interval"]];
  return element(
    "table",
    {},
    element(
      "caption",
      {},
      `Each line holds what 90% of ${studies(n)} should report. ` +
        "A hollow dot and a question mark mean a guess from the names alone.",
    ),
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        heads.map((head) => element("th", { scope: "col" }, head)),
      ),
    ),
    element("tbody", {}, rows),
  );
}
