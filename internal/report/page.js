"use strict";
const traces = JSON.parse(document.getElementById("data").textContent) ?? [];
const byId = (id) => document.getElementById(id);
const differs = (row) => Boolean(row.differs);
const linkTo = (t) => `#${encodeURIComponent(t.system)}/${encodeURIComponent(t.name)}`;
let trace, position, stepElements;

// Text from specs, logs and drivers enters the page only here and through textContent.
function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function addToLanes(row, className, text, first, last = first) {
  const element = add(row, "div", className, text);
  element.style.gridColumn = `${first + 2} / ${last + 3}`;
  element.style.setProperty("--span", last - first + 1);
}

function drawStep(diagram, step, i, lanes) {
  const row = add(diagram, "div", "lanes step");
  row.classList.toggle("skipped", Boolean(step.skipped));
  row.classList.toggle("marked", Boolean(step.note));
  row.classList.toggle("differs", step.rows.some(differs) && !trace.steps[i - 1]?.rows.some(differs));
  row.classList.toggle("looped", Boolean(trace.loop) && step.number >= trace.loop.to);
  row.onclick = () => showStep(i);
  add(row, "div", "index", step.number);
  lanes.forEach((_, lane) => addToLanes(row, "life", "", lane));
  const own = step.lane ? lanes.indexOf(step.lane) : lanes.length - 1;
  for (const other of step.affects ?? []) {
    addToLanes(row, "link", "", Math.min(own, other), Math.max(own, other));
    addToLanes(row, "touch", "", other);
  }
  addToLanes(row, "event", step.action || "(no action)", i ? own : 0, i ? own : lanes.length - 1);
  return row;
}

function showTrace(index) {
  trace = traces[index];
  byId("choose").value = index;
  byId("result").textContent = byId("result").dataset.result = trace.result ?? "";
  byId("property").textContent = trace.property ?? "";
  byId("detail").textContent = trace.detail ?? "";
  byId("state").classList.toggle("model-only", !trace.steps.some((step) => step.rows.some((row) => row.code)));

  const lanes = [...trace.lanes];
  if (!lanes.length || trace.steps.slice(1).some((step) => !step.lane)) lanes.push("environment");
  const diagram = byId("diagram");
  diagram.replaceChildren();
  diagram.style.setProperty("--lanes", lanes.length);
  const heads = add(diagram, "div", "lanes heads");
  lanes.forEach((name, lane) => addToLanes(heads, "head", name, lane));
  if (trace.steps[0]?.number) add(diagram, "p", "remark", `The steps before ${trace.steps[0].number} are not shown.`);
  stepElements = trace.steps.map((step, i) => drawStep(diagram, step, i, lanes));
  if (trace.loop) add(diagram, "p", "remark", `↺ ${trace.loop.action ?? ""} Back to step ${trace.loop.to}, for ever.`);
  const notable = trace.steps.findIndex((step) => step.note || step.rows.some(differs));
  showStep(notable >= 0 ? notable : trace.steps.length - 1);
}

function showStep(i) {
  const step = trace.steps[i];
  if (!step) return;
  position = i;
  stepElements.forEach((element, k) => element.classList.toggle("current", k === i));
  byId("diagram").scrollTop = stepElements[i].offsetTop - byId("diagram").clientHeight / 2;
  byId("position").textContent = `step ${step.number} of ${trace.steps.at(-1).number}`;
  byId("back").disabled = i === 0;
  byId("forward").disabled = i === trace.steps.length - 1;
  byId("action").textContent = step.action;
  byId("note").textContent = step.note ?? "";

  const before = new Map(trace.steps[i - 1]?.rows.map((row) => [row.name, row.model]));
  const body = byId("state").tBodies[0];
  body.replaceChildren();
  const hasChanged = (row) => i > 0 && before.get(row.name) !== row.model;
  const interest = (row) => 2 * differs(row) + hasChanged(row);
  for (const row of [...step.rows].sort((a, b) => interest(b) - interest(a))) {
    const changed = hasChanged(row);
    const line = add(body, "tr");
    line.classList.toggle("changed", changed);
    line.classList.toggle("differs", differs(row));
    add(line, "td", "", row.name);
    const model = add(line, "td", "", row.model);
    if (changed && before.get(row.name)) add(model, "del", "", before.get(row.name));
    add(line, "td", row.code ? "code" : "code dim", row.code || "·").title = row.code ? "" : "not observed";
  }
}

if (traces.length) {
  traces.forEach((t, i) => (add(byId("choose"), "option", "", `${t.system}: ${t.name}${t.result ? ` (${t.result})` : ""}`).value = i));
  byId("choose").onchange = (event) => {
    showTrace(Number(event.target.value));
    location.replace(linkTo(trace));
  };
  byId("back").onclick = () => showStep(position - 1);
  byId("forward").onclick = () => showStep(position + 1);
  document.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    showStep(position + move);
  };
  const first = (result) => traces.findIndex((t) => t.result === result);
  const linked = traces.findIndex((t) => location.hash === linkTo(t));
  showTrace([linked, first("diverged"), first("reproduced"), 0].find((i) => i >= 0));
}
