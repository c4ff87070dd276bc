// The answer for one pair.

/** A prediction as a dot, hollow for a guess, on the line of its interval, from -1 to 1. */
function intervalBar(answer) {
  const at = (r) => `${50 + 50 * r}%`;
  return element(
    "div",
    { class: "bar", "aria-hidden": true },
    element("span", {
      class: "reach",
      style: `left: ${at(answer.low)}; right: ${at(-answer.high)}`,
    }),
    element("span", { class: answer.papers ? "dot" : "dot guess", style: `left: ${at(answer.r)}` }),
  );
}

function intervalAxis() {
  const ticks = ["−1", "−.5", "0", ".5", "1"].map((tick, place) =>
    element("span", { style: `left: ${25 * place}%` }, tick),
  );
  return element("div", { class: "axis", "aria-hidden": true }, ticks);
}

function sampleSize({ tossUp, needed }) {
  if (tossUp) {
    const sizes = INDEX.usualNeeds.map(([size, n]) => `${count(n)} for ±${shortNumber(size)}`);
    return (
      "The sign is a toss-up, so plan for the smallest correlation that would matter to you. " +
      `80% power needs n = ${sizes.join(", ")}.`
    );
  }
  const size = needed > INDEX.largestN ? `over ${count(INDEX.largestN)}` : `= ${count(needed)}`;
  return (
    `80% power needs n ${size}, if the prediction is exactly right (two-sided test, alpha = .05). ` +
    "A weaker correlation needs more."
  );
}

function pairAnswer({ x1, x2, n }, change) {
  if (!x1 || !x2) return [paragraph("Choose two variables.")];
  const [first, second] = [x1, x2].map(lookUp);
  if (!first || !second) {
    return [
      !first && offerNearest(x1, (name) => change({ x1: name })),
      !second && offerNearest(x2, (name) => change({ x2: name })),
      paragraph(
        "With corrlib installed, the model takes any name: ",
        command("predict", x1, x2, ...(n ? ["--n", `${n}`] : [])),
      ),
    ];
  }
  if (first === second) return [paragraph("Choose two different variables.")];

  const answer = predict(first, second, n);
  const fact = (term, ...text) => [element("dt", {}, term), element("dd", {}, ...text)];
  const reported = answer.papers
    ? `${answer.papers} papers report this pair, with a pooled r of ${number(answer.pooled)}. ` +
      "The prediction draws on them."
    : "Fewer than two papers report this pair under these names, so r is a guess from the names alone.";
  const warning = caution([first, second]);
  return [
    element(
      "p",
      { class: "headline" },
      `${first.name} with ${second.name}: `,
      element("strong", {}, `r = ${number(answer.r)}`),
    ),
    paragraph(`90% of ${studies(n)} should report ${interval(answer)}.`),
    intervalBar(answer),
    intervalAxis(),
    element(
      "dl",
      {},
      first.row === second.row &&
        fact("One construct", "The two names are synonyms, so this is for two measures of it."),
      fact("Why", answer.why),
      fact("In metaBUS", reported),
      fact("Sample size", sampleSize(answer)),
      warning && fact("Caution", warning),
    ),
  ];
}

/** How the model understands each name, which also says which way a high score points. */
function pairReadings({ x1, x2 }) {
  return [...new Set([x1, x2].map(lookUp))].filter(Boolean).map(({ name, row }) => {
    const synonyms = INDEX.variables[row].filter((other) => other !== name).join(", ");
    const reading = ROWS[row].description || "no landmark";
    return paragraph(
      element("strong", {}, name),
      synonyms && ` (also ${synonyms})`,
      `: ${reading}`,
    );
  });
}
