// The reasoning graph, step by step: conditions, theorems and conclusions in three columns.

const SVG = "http://www.w3.org/2000/svg";
const MOST_CONDITIONS = 12; // Of more, those that no step uses are folded away.
const LANE_WIDTH = 8; // As in style.css.
const AUTHORS = { function: "a step function", llm: "the LLM" };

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
  const theorems = steps.map((step, i) => node("theorem", `T${i + 1}`, step.statement || "None offered"));
  const conclusions = steps.map((step, i) => node("conclusion", `Z${i + 1}`, step.text));
  const rejected = graph.rejected ?? [];
  const triedBefore = (index) => rejected.filter((each) => each.before === index);

  // Each condition stands beside the first step that uses it, which keeps its edge short.
  const firstUse = facts.map((_, fact) => steps.findIndex((step) => step.uses.includes(fact)));
  const usedFirstBy = (index) => facts.filter((_, fact) => firstUse[fact] === index);
  const goal = firstUse.at(-1) < 0 && facts.at(-1);
  const unused = usedFirstBy(-1).filter((fact) => fact !== goal);
  const canvas = document.createElementNS(SVG, "svg");
  const board = h(
    "div.graph",
    canvas,
    steps.length > 0 && ["Conditions", "Theorems", "Conclusions"].map((name) => h("h5", name)),
    steps.map((_, i) => [h("div.conditions", usedFirstBy(i)), theorems[i], conclusions[i]]),
  );
  const summary = h("summary", count(unused.length, "unused condition"));
  const rest = [
    unused.length > 0 && h("details", { open: facts.length <= MOST_CONDITIONS }, summary, h("div.unused", unused)),
    triesView(steps.length ? "Tried after the last step" : "Tried", triedBefore(steps.length), factName),
  ];
  const unaided =
    graph.unaided != null && labelled("The LLM's own solution, without the selector", h("pre.reply", text(graph.unaided)));
  const heading = h("div.goal", goal);
  const why = graph.declined ? "The selector declined this question." : "No step was taken.";
  const sure = graph.confidence != null ? ` The selector's confidence was ${Number(graph.confidence).toFixed(2)}.` : "";
  if (!steps.length) return h("div", heading, h("p.note", why + sure), rest, unaided);

  const lanes = lanesOf(steps, facts.length);
  board.style.setProperty("--lanes", Math.max(0, ...lanes.values()) + 1);
  const sources = [...facts, ...conclusions];
  const panel = h("div.step");
  let current;

  function draw() {
    const edges = steps.slice(0, current + 1).flatMap((step, i) => {
      const used = step.uses.filter((fact) => sources[fact]).sort((a, b) => a - b);
      const given = used.filter((fact) => fact < facts.length);
      const routes = used.map((fact) =>
        fact < facts.length
          ? across(sources[fact], theorems[i], (given.indexOf(fact) + 1) / (given.length + 1))
          : back(sources[fact], theorems[i], lanes.get(fact)),
      );
      const infers = edge(across(theorems[i], conclusions[i], 0.5), i === current, false);
      return [...routes.map((route) => edge(route, i === current, step.guessed)), infers];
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
    panel.replaceChildren(...stepPanel(steps[index], triedBefore(index), factName));
    draw();
  }

  const stepper = tabs("stepper", steps.map((_, i) => `Step ${i + 1}`), steps.length - 1, show);
  steps.forEach((_, i) => {
    theorems[i].onclick = conclusions[i].onclick = () => stepper.children[i].click();
  });
  new ResizeObserver(draw).observe(board);
  return h("div", stepper, heading, board, legend(steps, rejected), rest, panel, unaided);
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

/** A route to a node in the next column, as a line and its arrowhead. */
function across(from, to, share) {
  const [x0, y0, x1, y1] = [rightOf(from), levelOf(from, 0.5), to.offsetLeft - 1, levelOf(to, share)];
  const middle = (x0 + x1) / 2;
  return [`M${x0} ${y0}C${middle} ${y0} ${middle - 6} ${y1} ${x1 - 6} ${y1}H${x1}`, `M${x1 - 6} ${y1 - 4}l6 4l-6 4`];
}

/** A route from a conclusion down its lane of the gutter, to a later theorem. */
function back(from, to, lane) {
  const [x0, y0] = [from.offsetLeft, levelOf(from, 1) - 6];
  const [x1, y1] = [rightOf(to) + 1, to.offsetTop + 7];
  const x = x1 + 20 + lane * LANE_WIDTH;
  return [`M${x0} ${y0}H${x + 6}q-6 0 -6 6V${y1 - 6}q0 6 -6 6H${x1}`, `M${x1 + 6} ${y1 - 4}l-6 4l6 4`];
}

/** For each conclusion that a step uses, the first lane that is free until its last use. */
function lanesOf(steps, offset) {
  const [lanes, busyUntil] = [new Map(), []];
  steps.forEach((_, i) => {
    const lastUse = steps.findLastIndex((step) => step.uses.includes(offset + i));
    if (lastUse < 0) return;
    const free = busyUntil.findIndex((row) => row <= i);
    const lane = free < 0 ? busyUntil.length : free;
    busyUntil[lane] = lastUse;
    lanes.set(offset + i, lane);
  });
  return lanes;
}

function edge(route, isCurrent, isGuessed) {
  const group = document.createElementNS(SVG, "g");
  for (const part of route) group.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", part);
  group.classList.toggle("current", isCurrent);
  group.classList.toggle("guessed", Boolean(isGuessed));
  return group;
}

/** Who drew the conclusions, how many tries failed, and which edges are guesses. */
function legend(steps, rejected) {
  const notes = Object.entries(AUTHORS)
    .map(([by, who]) => [steps.filter((step) => step.by === by).length, who])
    .filter(([number]) => number)
    .map(([number, who]) => `${count(number, "conclusion")} drawn by ${who}.`);
  if (rejected.length) notes.push(`${count(rejected.length, "attempt")} added no fact.`);
  const guessed = steps.filter((step) => step.guessed && step.uses.length).length;
  if (guessed) notes.push(`Dashed edges are guessed from a step's text, in ${guessed} of ${count(steps.length, "step")}.`);
  return notes.length > 0 && h("p.note.legend", notes.join(" "));
}

function triesView(title, tries, factName) {
  const item = (each) => h("li", `${each.uses.map(factName).join(", ") || "No fact"}: ${each.statement || "no theorem"}`);
  const summary = `${title}: ${count(tries.length, "attempt")} that added no fact`;
  return tries.length > 0 && folded(summary, () => h("ul.tries", tries.map(item)));
}

function stepPanel(step, tries, factName) {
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
      labelled(
        step.guessed ? "Uses, as guessed from its text" : "Uses",
        h("p", step.uses.map(factName).join(", ") || "nothing", " ", arithmetic),
      ),
      step.by != null && labelled("Drawn by", h("p", AUTHORS[step.by] ?? step.by)),
      triesView("Tried before this step", tries, factName),
      Boolean(step.prompt) && labelled("Prompt", promptView(step.prompt)),
      step.reply != null && labelled(step.by === "function" ? "Returned" : "Reply", h("pre.reply", text(step.reply))),
    ),
  ];
}

/** A prompt scrolled to its end, because the exemplars come first and the problem last. */
function promptView(prompt) {
  return h("div.prompt", h("pre", text(prompt)));
}
