// Find listed variables by name, exactly or as the reader types.

const LONGEST_NAME = 200;
const SUGGESTIONS = 8;

/** A name without its case, spacing and inner hyphens: "Self esteem" is "self-esteem". */
const nameKey = (name) =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replaceAll("’", "'")
    .replace(/\b[-‐–](?=[a-z])|[\s_]/g, "");

/** Every name. Synonyms share a `row`. */
const LISTED = INDEX.variables
  .flatMap((names, row) => names.map((name) => ({ name, row, usual: names[0] })))
  .map((variable, id) => ({ id, ...variable }));
const BY_NAME = new Map(LISTED.map((variable) => [variable.name, variable]));
const BY_KEY = new Map(LISTED.toReversed().map((variable) => [nameKey(variable.name), variable]));

/** The listed variable of this name, if there is one. Nothing is ever substituted. */
const lookUp = (name) => BY_NAME.get(name) ?? BY_KEY.get(nameKey(name));

const SMALL_WORDS = / (?:(?:of|the|to|and|with|in|for|on|at) )+/gi;
let searcher;

function openSearcher() {
  if (!searcher) {
    searcher = new MiniSearch({
      fields: ["name"],
      searchOptions: { bm25: { k: 1.2, b: 1, d: 0 } },
    });
    searcher.addAll(LISTED);
  }
  return searcher;
}

/** The listed names most like a text, best first, with one name for each variable. */
function nearest(text, most = SUGGESTIONS) {
  const search = (combineWith) =>
    openSearcher().search(text.slice(0, LONGEST_NAME).replace(SMALL_WORDS, " "), {
      combineWith,
      // Without its ending, "exhausted" finds "exhaustion".
      processTerm: (word) => word.toLowerCase().replace(/(?<=\w{6})(ed|ing)$/, ""),
      prefix: (word, place, words) => word.length > 2 || place === words.length - 1,
      // Two swapped letters count as two slips.
      fuzzy: (word) => (word.length > 5 ? 2 : word.length > 3 ? 1 : 0),
      // Variables are listed with the best known first.
      boostDocument: (id) => 1 + 2 / (1 + LISTED[id].row / 300),
    });
  const found = [...search("AND"), ...search("OR")];
  const key = nameKey(text);
  const begun = found.slice(0, 200).filter(({ id }) => nameKey(LISTED[id].name).startsWith(key));
  const best = new Map();
  for (const { id } of [lookUp(text), ...begun.slice(0, 3), ...found].filter(Boolean)) {
    if (!best.has(LISTED[id].row)) best.set(LISTED[id].row, LISTED[id]);
    if (best.size === most) break;
  }
  return [...best.values()];
}

/** Buttons that offer listed names in place of an unlisted one. */
function offerNearest(name, choose) {
  const offers = nearest(name, 5).map((near) => button(near.name, () => choose(near.name)));
  return element(
    "p",
    { class: "unlisted" },
    `“${name}” is not in the explorer’s list. `,
    offers.length ? "The nearest names are: " : "No listed name is like it.",
    offers,
  );
}

/**
 * Make a type-ahead field, and return a function that sets its text. `choose` gets a name when the
 * reader picks a suggestion or presses Enter. `leave` gets what was typed if they move on instead.
 */
function nameField(id, choose, leave = () => {}) {
  const holder = byId(`${id}-field`);
  let quiet = false;
  accessibleAutocomplete({
    element: holder,
    id,
    confirmOnBlur: false,
    displayMenu: "overlay",
    showNoOptionsFound: false,
    menuAttributes: { "aria-labelledby": `${id}-label` },
    source: (typed, offer) => offer(quiet ? [] : nearest(typed).map(({ name }) => name)),
    onConfirm: (name) => queueMicrotask(() => confirm(name)), // once the component has finished
    templates: {
      suggestion(name) {
        const { usual } = lookUp(name);
        const note = usual !== name && element("small", {}, ` = ${usual}`);
        return element("span", {}, name, note).outerHTML;
      },
      inputValue: (name) => name ?? "",
    },
  });
  const input = byId(id);
  input.maxLength = LONGEST_NAME;

  function show(text) {
    if (input.value === text) return;
    quiet = true;
    input.value = text;
    input.dispatchEvent(new Event("input"));
    quiet = false;
  }
  function confirm(name) {
    show(""); // which closes the menu
    choose(name);
  }
  holder.addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && target === input && input.value.trim()) confirm(input.value.trim());
  });
  // Escape hides the menu, so the focus must leave it first.
  holder.addEventListener("keydown", ({ key }) => key === "Escape" && input.focus(), true);
  holder.addEventListener("focusout", ({ relatedTarget }) => {
    if (document.hasFocus() && !holder.contains(relatedTarget)) leave(input.value.trim());
  });
  holder.addEventListener("focusin", () => setTimeout(openSearcher), { once: true });
  return show;
}
