// Building blocks. Strings only ever become text nodes, so a reply cannot become markup.

const OUTCOME_NAMES = {
  correct: "correct",
  wrong: "wrong",
  no_answer: "no answer",
  truncated: "truncated",
  refused: "refused",
  error: "error",
  unscored: "unscored",
};

/** h("button.tab", {onclick}, "text", child): an element. Null and false children are left out. */
function h(name, ...content) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (content[0]?.constructor === Object) Object.assign(element, content.shift());
  element.append(...content.flat(3).filter((child) => child != null && child !== false));
  return element;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const chip = (kind, label) => h(`span.chip.${kind}`, label ?? OUTCOME_NAMES[kind]);
const labelled = (label, ...content) => h("div.labelled", h("h5", label), content);

/** A section that builds its content when first opened. */
function folded(summary, build) {
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", () => details.append(h("div", build())), { once: true });
  return details;
}

/** A row of buttons of which one is pressed. Calls `show` with its index, at once and on a click. */
function tabs(name, labels, first, show) {
  const buttons = labels.map((label, index) => h("button", { onclick: () => press(index) }, label));
  function press(chosen) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    show(chosen);
  }
  press(first);
  return h(`div.tabs.${name}`, buttons);
}

/** The JSON value in a script element that holds it as gzip in base64. */
function unpack(id) {
  const encoded = document.getElementById(id).textContent;
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}
