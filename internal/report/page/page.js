// The address holds the view: #trace=NAME&step=NUMBER&at=ELEMENT, of which any part may be missing.

const byId = (id) => document.getElementById(id);
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
const chooser = byId("choose");
const sources = document.querySelectorAll("script.trace"); // each is parsed only when it is shown
let trace, traceName, position, stepRows, addressTimer;

// printable writes as escapes the characters that a reader would miss or take for a space, as the terminal does.
const printable = (text) => String(text ?? "").replace(/(?![ \n\t])[\p{C}\p{Z}]/gu, escapeOf);

function escapeOf(character) {
  const code = character.codePointAt(0);
  const hex = (digits) => code.toString(16).padStart(digits, "0");
  if (code < 0x80) return `\\x${hex(2)}`;
  return code < 0x10000 ? `\\u${hex(4)}` : `\\U${hex(8)}`;
}

// Text from specs, logs and drivers enters the page only here, through textContent and through append.
function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: printable(text) }));
}

function showFact(id, text) {
  const value = byId(id).parentElement;
  byId(id).textContent = text ?? "";
  value.hidden = value.previousElementSibling.hidden = !text;
}

function showChosenTrace() {
  traceName = chooser.value;
  trace = JSON.parse(sources[chooser.selectedIndex].textContent);
  trace.steps ??= [];
  byId("result").textContent = byId("result").dataset.result = trace.result ?? "";
  byId("property").textContent = trace.property ?? "";
  byId("detail").textContent = printable(trace.detail);
  showFact("repeat", trace.repeat);
  showFact("file", trace.file);
  stepRows = drawDiagram(byId("diagram"), trace);
  stepRows.forEach((row, i) => (row.onclick = () => moveTo(i)));
  showStep(indexOfStep(trace.key));
}

const indexOfStep = (number) => trace.steps.findIndex((step) => step.number === number);

function showStep(i) {
  const step = trace.steps[i];
  if (!step) return;
  stepRows[position]?.classList.remove("current");
  stepRows[i].classList.add("current");
  position = i;
  byId("position").textContent = step.afterwards ? "after the loop" : (step.label ?? `step ${step.number} of ${lastNumber(trace)}`);
  byId("back").disabled = i === 0;
  byId("forward").disabled = i === trace.steps.length - 1;
  byId("action").textContent = printable(shorten(step.action, 1000));
  byId("note").textContent = printable(step.note);
  byId("why").textContent = printable(step.why);
  byId("values").className = `pane ${step.mark ?? ""}`;
  drawValues(byId("state"), trace, step);
  byId("values").scrollTop = 0;
  byId("diagram").scrollTop = stepRows[i].offsetTop - byId("diagram").clientHeight / 2;
}

function moveTo(i) {
  showStep(i);
  // Browsers refuse to change the address as often as a held key would.
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, 100);
}

function writeAddress(at) {
  const view = new URLSearchParams();
  if (trace?.steps.length) {
    view.set("trace", traceName);
    view.set("step", trace.steps[position].number);
  }
  if (at) view.set("at", at);
  history.replaceState(null, "", `#${view.toString().replaceAll("%2F", "/")}`);
}

function reveal(element) {
  for (let around = element; around; around = around.parentElement) {
    if (around.tagName === "DETAILS") around.open = true;
  }
  element?.scrollIntoView();
}

function followAddress() {
  clearTimeout(addressTimer);
  const view = new URLSearchParams(location.hash.slice(1));
  const named = [...(chooser?.options ?? [])].find((option) => option.value === view.get("trace"));
  if (named) named.selected = true;
  if (named || (chooser && !trace)) showChosenTrace();
  if (named && view.has("step")) showStep(indexOfStep(Number(view.get("step"))));
  if (!named && !view.has("at")) return;
  reveal(byId(view.get("at") ?? "traces"));
  writeAddress(view.get("at"));
}

onhashchange = followAddress;
document.addEventListener("click", (event) => {
  // A link to the very address fires no hashchange, but should still bring its view back.
  if (event.target.closest("a")?.hash === location.hash) followAddress();
  const card = event.target.closest(".problem > summary")?.parentElement;
  if (card && !card.open) writeAddress(card.id);
});
if (chooser) {
  chooser.onchange = () => {
    showChosenTrace();
    writeAddress();
  };
  byId("back").onclick = () => moveTo(position - 1);
  byId("forward").onclick = () => moveTo(position + 1);
  onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    moveTo(position + move);
  };
  onresize = () => fitLanes(byId("diagram"));
}
followAddress();
