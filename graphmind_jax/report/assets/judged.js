// The judge's view of a problem's solutions: each step with its score, in figures and in colour.

const chance = (score) => (score == null ? "unscored" : `${Math.round(100 * score)}%`);

function judgedView(solutions, doubtful, samples) {
  const body = h("div");
  const labels = solutions.map((solution, index) => [
    samples[index] && sampleMark(samples[index]),
    h("span.answer", `${index + 1}: ${solution.answer ?? "no answer"}`),
    toned(h("span.chip", solution.score == null ? "unreadable" : chance(solution.score)), solution.score),
    solution.chosen && chip("chosen", "chosen"),
  ]);
  const show = (index) => body.replaceChildren(stepsView(solutions[index], doubtful[index]));
  const first = Math.max(0, solutions.findIndex((solution) => solution.chosen));
  return h("div.judged", h("h5", "Solutions, with the judge's score"), tabs("solutions", labels, first, show), body);
}

function stepsView({ steps }, doubtful) {
  if (!steps.length) return h("p.note", "The judge could not read this solution. Its text is among the calls.");
  const items = steps.map((step, index) => {
    const bar = h("i");
    bar.style.width = `${100 * (step.score ?? 0)}%`;
    const item = h(
      index === doubtful ? "li.doubtful" : "li",
      h("span.score", chance(step.score), h("span.bar", bar)),
      h("span.words", step.text),
      index === doubtful && chip("wrong", "▲ first doubtful step"),
    );
    return toned(item, step.score);
  });
  const isSound = doubtful == null && steps.some((step) => step.score != null);
  const meaning = "A step's score is the judge's probability that the solution, up to that step, will reach the right answer.";
  return h("div", h("ol.scored", items), h("p.note", meaning, isSound && " No step is doubtful."));
}

/** Gives the element a tone from red at 0, through amber, to green at 1. */
function toned(element, score) {
  const mixed = `color-mix(in oklch, var(--correct) ${100 * score}%, var(--wrong))`;
  element.style.setProperty("--tone", score == null ? "var(--unscored)" : mixed);
  return element;
}
