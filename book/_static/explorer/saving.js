// A study's matrix as CSV, as R code and as an image. Only listed names reach these.

const SOURCE = `Predicted by corrlib ${INDEX.version}, not observed.`;

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function csv(rows) {
  const field = (text) => (/[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const lines = rows.map((row) => `${row.map(field).join(",")}\r\n`);
  return new Blob(["\ufeff", ...lines], { type: "text/csv" }); // the mark tells Excel it is UTF-8
}

const plainCell = (answer) => (answer ? plainNumber(answer.r) : "1");

function matrixCsv({ variables, cells }) {
  const names = variables.map(({ name }) => name);
  return csv([
    ["predicted r", ...names],
    ...cells.map((row, i) => [names[i], ...row.map(plainCell)]),
  ]);
}

function pairsCsv({ variables, cells, n }) {
  const rows = cells.flatMap((row, i) =>
    row
      .slice(0, i)
      .map((answer, j) => [
        variables[j].name,
        variables[i].name,
        ...[answer.r, answer.low, answer.high].map(plainNumber),
        `${n ?? INDEX.typicalN}`,
        `${answer.papers}`,
        answer.papers ? plainNumber(answer.pooled) : "",
        basis(answer),
      ]),
  );
  return csv([["x1", "x2", "r", "low", "high", "planned_n", "papers", "pooled", "basis"], ...rows]);
}

function rCode({ variables, cells }) {
  const matrix = (value) => {
    const rows = cells.map((row) => `  ${row.map((cell) => value(cell).padStart(5)).join(", ")}`);
    const shape = `nrow = ${cells.length}, dimnames = list(variables, variables)`;
    return `matrix(c(\n${rows.join(",\n")}\n), ${shape})`;
  };
  return [
    `# ${SOURCE}`,
    `variables <- c(\n${variables.map(({ name }) => `  ${JSON.stringify(name)}`).join(",\n")}\n)`,
    `R <- ${matrix(plainCell)}`,
    "# The papers in metaBUS that each cell draws on. 0 is a guess from the names alone.",
    `papers <- ${matrix((answer) => (answer ? `${answer.papers}` : "NA"))}`,
    "# Each pair is predicted alone, so together they may not be a possible matrix.",
    "if (min(eigen(R)$values) <= 0)",
    '  warning("R is not positive definite: use Matrix::nearPD(R, corr = TRUE)")',
    "",
  ].join("\n");
}

/** The heat map as a PNG, black on white whatever the page's colours. */
function matrixImage({ variables, cells }) {
  const [cellWidth, cellHeight, margin, sharpness] = [52, 28, 16, 2];
  const canvas = element("canvas");
  const pen = canvas.getContext("2d");
  const font = "14px sans-serif";
  pen.font = font;
  const widest = (texts) => Math.max(...texts.map((text) => pen.measureText(text).width));
  const labels = variables.map(({ name }, place) => `${place + 1}. ${name}`);
  const notes = [SOURCE, GUESS_NOTE, ...(caution(variables)?.split(/(?<=\.) /) ?? [])];
  const left = Math.ceil(widest(labels)) + 2 * margin;
  const middle = (row) => margin + (row + 0.5) * cellHeight;

  canvas.width =
    sharpness * (Math.max(left + cells.length * cellWidth, margin + widest(notes)) + margin);
  canvas.height = sharpness * (middle(1 + cells.length + notes.length) + margin);
  pen.scale(sharpness, sharpness);
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  function write(text, x, y, textAlign, style = "") {
    Object.assign(pen, {
      font: `${style} ${font}`,
      fillStyle: "black",
      textAlign,
      textBaseline: "middle",
    });
    pen.fillText(text, x, y);
  }
  write("Predicted r", margin, middle(0), "left", "bold");
  cells.forEach((row, i) => {
    write(`${i + 1}`, left + (i + 0.5) * cellWidth, middle(0), "center", "bold");
    write(labels[i], margin, middle(i + 1), "left");
    row.forEach((answer, j) => {
      const [x, y] = [left + j * cellWidth, middle(i + 1)];
      pen.fillStyle = answer ? cellColour(answer.r) : "#e4e4e4";
      pen.fillRect(x, y - cellHeight / 2, cellWidth - 1, cellHeight - 1);
      write(
        answer ? marked(answer) : "1",
        x + cellWidth / 2,
        y,
        "center",
        answer?.papers ? "bold" : "",
      );
    });
  });
  notes.forEach((note, line) => write(note, margin, middle(1.5 + cells.length + line), "left"));
  return new Promise((done) => canvas.toBlob(done));
}
