// The reasoning graph, step by step: conditions, theorems and conclusions in three columns.

const SVG = "http://www.w3.org/2000/svg";
const MOST_CONDITIONS = 12; // Of more, those that no step uses are folded away.

function graphView(graph, auxiliary = []) {
  const { conditions, steps } = graph;
  const factName = (i) => (i < conditions.length ? `C${i + 1}` : `Z${i - conditions.length + 1}`);
  const node = (kind, tag, body) =>
    h(`div.node.${kind}`, { title: body }, h("b", tag), h("span", body));

  const facts = conditions.map((condition, i) =>
    auxiliary.includes(condition)
      ? node("condition.auxiliary", `${factName(i)} auxiliary`, condition)
      : node("condition", factName(i) + (i === conditions.length - 1 ? " goal" : ""), condition),
  );
  const needed = new Set([conditions.length - 1, ...steps.flatMap((step) => step.uses)]);
  const isShown = (_, i) => conditions.length <= MOST_CONDITIONS || needed.has(i);
  const others = facts.filter((fact, i) => !isShown(fact, i));
  const unaided =
    graph.unaided != null && labelled("The model, going on alone", h("pre.reply", text(graph.unaided)));
  const theorems = steps.map((step, i) => node("theorem", `T${i + 1}`, step.statement || "None offered"));
  const conclusions = steps.map((step, i) => node("conclusion", `Z${i + 1}`, step.text));
  const canvas = document.createElementNS(SVG, "svg");
  const board = h(
    "div.graph",
    canvas,
    h(
      "div.conditions",
      h("h5", "Conditions"),
      facts.filter(isShown),
      others.length > 0 && folded(count(others.length, "unused condition"), () => others),
    ),
    h(
      "div.steps",
      h("h5", "Theorems"),
      h("h5", "Conclusions"),
      steps.map((_, i) => [theorems[i], conclusions[i]]),
    ),
  );
  if (!steps.length) return h("div", board, unaided || h("p.note", "No step was taken."));

  const sources = [...facts, ...conclusions];
  const panel = h("div.step");
  let current;

  function draw() {
    const edges = steps.slice(0, current + 1).flatMap((step, i) => {
      const routes = step.uses
        .filter((used) => sources[used])
        .map((used) => (used < facts.length ? across : back)(sources[used], theorems[i], i));
      routes.push(across(theorems[i], conclusions[i]));
      return routes.map((route) => edge(route, i === current));
    });
    canvas.replaceChildren(...edges);
  }

  function show(index) {
    current = index;
    const used = new Set(steps.slice(0, index + 1).flatMap((step) => step.uses));
    sources.forEach((source, i) => source.classList.toggle("used", steps[index].uses.includes(i)));
    facts.forEach((fact, i) => fact.classList.toggle("idle", !used.has(i)));
    facts.forEach((fact, i) => {
      const spans = (steps[index].figures ?? []).filter((each) => each.fact === i).map((each) => each.span);
      fact.lastChild.replaceChildren(...marked(conditions[i], spans));
    });
    for (const column of [theorems, conclusions]) {
      column.forEach((each, i) => {
        each.classList.toggle("current", i === index);
        each.classList.toggle("ahead", i > index);
      });
    }
    panel.replaceChildren(...stepPanel(steps[index], factName));
    draw();
  }

  const stepper = tabs("stepper", steps.map((_, i) => `Step ${i + 1}`), steps.length - 1, show);
  steps.forEach((_, i) => {
    theorems[i].onclick = conclusions[i].onclick = () => stepper.children[i].click();
  });
  new ResizeObserver(draw).observe(board);
  return h("div", stepper, board, panel, unaided);
}

/** The text with its chosen figures marked. Spans count code points, as Python does. */
function marked(body, spans) {
  const [letters, parts] = [[...body], []];
  let at = 0;
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    if (start < at) continue;
    parts.push(letters.slice(at, start).join(""), h("mark", letters.slice(start, end).join("")));
    at = end;
  }
  return [...parts, letters.slice(at).join("")];
}

const rightOf = (node) => node.offsetLeft + node.offsetWidth;
const levelOf = (node, share) => node.offsetTop + node.offsetHeight * share;

/** A route to a node in the next column. */
function across(from, to) {
  const [x0, y0, x1, y1] = [rightOf(from), levelOf(from, 0.5), to.offsetLeft - 1, levelOf(to, 0.5)];
  const middle = (x0 + x1) / 2;
  return `M${x0} ${y0}C${middle} ${y0} ${middle - 6} ${y1} ${x1 - 6} ${y1}H${x1}m-6 -4l6 4l-6 4`;
}

/** A route from a conclusion down the gutter to a later theorem, in that step's own lane. */
function back(from, to, step) {
  const [x0, y0] = [from.offsetLeft, levelOf(from, 1) - 9];
  const [x1, y1] = [rightOf(to) + 1, to.offsetTop + 9];
  const lane = x1 + 20 + (step % 3) * 7;
  return `M${x0} ${y0}H${lane + 8}q-8 0 -8 8V${y1 - 8}q0 8 -8 8H${x1}m6 -4l-6 4l6 4`;
}

function edge(route, isCurrent) {
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", route);
  path.classList.toggle("current", isCurrent);
  return path;
}

function stepPanel(step, factName) {
  const candidates = (step.candidates ?? []).map((candidate) => {
    const bar = h("i");
    bar.style.width = `${100 * Math.min(1, Math.max(0, candidate.score))}%`;
    return h(
      candidate.id === step.theorem ? "li.chosen" : "li",
      { title: candidate.id },
      h("span.score", candidate.score?.toFixed(3), h("span.bar", bar)),
      h("span", candidate.statement),
    );
  });
  const arithmetic = step.expression ? [h("code", `${step.expression} = ${step.result}`)] : [];
  return [
    labelled("Top theorems", h("ol.ranking", candidates)),
    h(
      "div",
      labelled("Uses", h("p", step.uses.map(factName).join(", ") || "nothing", " ", arithmetic)),
      step.prompt != null && labelled("Prompt", promptView(step.prompt)),
      step.reply != null && labelled("Reply", h("pre.reply", text(step.reply))),
    ),
  ];
}

/** A prompt scrolled to its end, because the exemplars come first and the problem last. */
function promptView(prompt) {
  return h("div.prompt", h("pre", text(prompt)));
}
