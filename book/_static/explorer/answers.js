// Load and decode the answers that book/extensions/explorer_data.py wrote. No model runs here.

const DATA = new URL("data/", document.currentScript.src);
const VERSION = new URL(document.querySelector("script[src*='data/index.js']").src).search;
const COLUMNS = [
  "stepHigh",
  "stepLow",
  "negative",
  "doubt",
  "tossUp",
  "sentence",
  "mine",
  "theirs",
];
const loading = new Map();

async function fetchRow(row) {
  await new Promise((onload, onerror) =>
    document.head.append(element("script", { src: `${DATA}${row}.js${VERSION}`, onload, onerror })),
  );
  const packed = Uint8Array.from(atob(ROWS[row].packed), (letter) => letter.charCodeAt(0));
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  COLUMNS.forEach((column, place) => (ROWS[row][column] = bytes.subarray(place * (row + 1))));
}

/** Make `predict` ready for these variables. A file that failed is tried again next time. */
function load(variables) {
  for (const { row } of variables) {
    if (!loading.has(row)) {
      loading.set(row, fetchRow(row));
      loading.get(row).catch(() => loading.delete(row));
    }
  }
  return Promise.all(variables.map(({ row }) => loading.get(row)));
}

/** The answer for two loaded variables, with the interval for a study of n people. */
function predict(first, second, n) {
  const swapped = first.row < second.row;
  const stored = ROWS[Math.max(first.row, second.row)];
  const at = Math.min(first.row, second.row);
  const step = 256 * stored.stepHigh[at] + stored.stepLow[at];
  const r = stored.negative[at] ? -INDEX.r[step] : INDEX.r[step];

  // The stored doubt and the sampling error add up on Fisher's z.
  const variance = INDEX.doubts[stored.doubt[at]] ** 2 + 1 / ((n ?? INDEX.typicalN) - 3);
  const reach = INDEX.reach * Math.sqrt(variance);

  const landmarks = [stored.mine[at], stored.theirs[at]].map((place) => INDEX.landmarks[place]);
  if (swapped) landmarks.reverse();
  const sentence = (swapped ? INDEX.swappedSentences : INDEX.sentences)[stored.sentence[at]];
  const [papers, pooled] = stored.reported[at] ?? [0, null];
  return {
    r,
    low: Math.tanh(Math.atanh(r) - reach),
    high: Math.tanh(Math.atanh(r) + reach),
    why: sentence.replace("{first}", landmarks[0]).replace("{second}", landmarks[1]),
    papers,
    pooled,
    tossUp: Boolean(stored.tossUp[at]),
    needed: INDEX.needed[step],
  };
}

/** The model's caution about group differences, if any of these variables calls for it. */
const caution = (variables) => variables.map(({ row }) => ROWS[row].caution).find(Boolean);
