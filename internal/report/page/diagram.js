// The diagram has a lane for each node, and a row for each step.

function addToLanes(row, className, text, first, last = first) {
  const element = add(row, "div", className, text);
  element.style.setProperty("--from", first + 2);
  element.style.setProperty("--span", last - first + 1);
  return element;
}

// The initial state, and what the code does when left alone, belong to no one lane.
const spansLanes = (trace, step) => step.afterwards || (step === trace.steps[0] && !trace.midway);

function drawStep(diagram, trace, step, lanes) {
  const row = add(diagram, "div", `lanes step ${step.mark ?? ""}`);
  row.classList.toggle("skipped", Boolean(step.skipped));
  row.classList.toggle("looped", Boolean(trace.loop) && step.number >= trace.loop.to && !step.afterwards);
  add(row, "div", "index", step.label ?? step.number);
  lanes.forEach((_, lane) => addToLanes(row, "life", "", lane));
  const action = shorten(step.action || "(no action)", 80);
  if (spansLanes(trace, step)) {
    addToLanes(row, "event shared", action, 0, lanes.length - 1);
    return row;
  }
  const own = step.lane ? lanes.indexOf(step.lane) : lanes.length - 1;
  for (const other of step.affects ?? []) {
    addToLanes(row, "link", "", Math.min(own, other), Math.max(own, other));
    addToLanes(row, "touch", "", other);
  }
  addToLanes(row, "actor", "", own);
  addToLanes(row, "event", action, own);
  return row;
}

const lastNumber = ({ steps, later }) => steps.findLast((step) => !step.afterwards).number + (later ?? 0);

function loopRemark(trace) {
  const { loop } = trace;
  if (loop.to === lastNumber(trace) && !loop.action) return "↺ The counterexample stays here for ever.";
  return `↺ ${loop.action ? `By ${loop.action}, the` : "The"} counterexample goes back to step ${loop.to}, for ever.`;
}

// drawDiagram returns the row of each step.
function drawDiagram(diagram, trace) {
  const lanes = [...trace.lanes];
  if (!lanes.length || trace.steps.some((step) => !step.lane && !spansLanes(trace, step))) lanes.push("environment");
  diagram.replaceChildren();
  diagram.style.setProperty("--lanes", lanes.length);
  fitLanes(diagram);
  const heads = add(diagram, "div", "lanes heads");
  lanes.forEach((name, lane) => (addToLanes(heads, "head", name, lane).title = name));
  if (trace.midway) add(diagram, "p", "remark", "Earlier steps are not shown.");
  const rows = trace.steps.filter((step) => !step.afterwards).map((step) => drawStep(diagram, trace, step, lanes));
  if (trace.later) add(diagram, "p", "remark", "Later steps are not shown.");
  if (trace.loop) add(diagram, "p", "remark", loopRemark(trace));
  return rows.concat(trace.steps.slice(rows.length).map((step) => drawStep(diagram, trace, step, lanes)));
}

function fitLanes(diagram) {
  const roomForAnAction = 130;
  diagram.classList.toggle("narrow", diagram.style.getPropertyValue("--lanes") * roomForAnAction > diagram.offsetWidth);
}
