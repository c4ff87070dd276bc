// Numbers as text, and elements whose text is never read as HTML.

const byId = (id) => document.getElementById(id);

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(Boolean));
  return made;
}

const paragraph = (...children) => element("p", {}, ...children);
const button = (label, onclick, attributes = {}) =>
  element("button", { type: "button", onclick, ...attributes }, label);

/** Two decimals, as programs read them: -0.15. */
const plainNumber = (r) => r.toFixed(2).replace("-0.00", "0.00");
/** The same with a true minus sign. */
const number = (r) => plainNumber(r).replace("-", "−");
/** As in a journal's table: −.15. */
const shortNumber = (r) => number(r).replace("0.", ".");
const count = (n) => n.toLocaleString("en-US");

const GUESS_NOTE =
  "A question mark means a guess from the names alone. Bold values also draw on papers in metaBUS.";
const marked = (answer) => shortNumber(answer.r) + (answer.papers ? "" : "?");
const basis = (answer) =>
  answer.papers ? `draws on ${answer.papers} papers` : "a guess from the names alone";
const interval = (answer) => `${number(answer.low)} to ${number(answer.high)}`;
const studies = (n) => `new studies with n\u00a0=\u00a0${count(n ?? INDEX.typicalN)}`;

/** A command to copy. Names with anything that a shell would act on are quoted against it. */
function command(...words) {
  const quote = (word) => {
    if (/^[\w-]+$/.test(word)) return word;
    return /["$`\\!]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : `"${word}"`;
  };
  return element("code", { class: "command" }, ["corrlib", ...words].map(quote).join(" "));
}
