// A step's values stand in groups, with what matters on top.

const changeWords = { old: "", between: " → ", added: "+ ", removed: "− " };
const mismatchWords = { old: "expected ", between: ", the code shows ", added: "the code also has ", removed: "the code lacks " };
const leavingWords = { ...mismatchWords, old: "the trace has " };
const seenSigns = { same: "✓", partly: "≈", differs: "≠" };
const shownLength = 160;

function drawEdit(parent, edit, words) {
  const line = add(parent, "div", "edit");
  if (edit.path) add(line, "span", "path", edit.kind ? `${edit.path}: ` : edit.path);
  if (edit.kind) line.append(words[edit.kind] ?? words.old);
  if (edit.old) add(line, "del", "", edit.old);
  if (edit.kind === "changed") line.append(words.between);
  if (edit.new) add(line, "ins", "", edit.new);
  if (edit.at) line.append(` at ${edit.at}`);
}

// A long value is laid out only when it is asked for.
function drawFolded(parent, summary, row) {
  const folded = add(parent, "details");
  add(folded, "summary", "", summary);
  const text = row.cut ? `${row.value}\n(report.json has the rest)` : row.value;
  folded.addEventListener("toggle", () => add(folded, "pre", "", text), { once: true });
}

function drawValue(parent, row, edits) {
  const size = row.cut ? "its start" : `all ${row.value.length.toLocaleString("en")} characters`;
  if (!edits) {
    add(parent, "div", "", shorten(row.value, shownLength));
    if (row.value.length > shownLength) drawFolded(parent, `show ${size}`, row);
    return;
  }
  edits.forEach((edit) => drawEdit(parent, edit, changeWords));
  if (edits[0].new !== row.value) drawFolded(parent, "the whole value", row);
}

function addRow(parent, className, name, seen) {
  const line = add(parent, "div", `row ${className}`);
  add(line, "div", "name", name);
  const value = add(line, "div", "value");
  add(line, "div", "seen", seenSigns[seen] ?? "");
  return value;
}

function drawValues(state, trace, step) {
  state.replaceChildren();
  if (step.mismatches) add(state, "h4", "", "Where the code differs");
  for (const mismatch of step.mismatches ?? []) {
    const value = addRow(state, "mismatch", mismatch.name);
    mismatch.edits?.forEach((edit) => drawEdit(value, edit, step.mark === "wrong" ? mismatchWords : leavingWords));
  }
  const isRead = (i) => Boolean(step.reads?.includes(i));
  const isCulprit = (i) => Boolean(step.culprits?.includes(i));
  const hasChanged = (i) => Boolean(step.changes?.[i]);
  const ownValues = trace.property ? "the counterexample" : "the model";
  const whose = step.off_trace ? "the code" : ownValues;
  const groups = [
    ["Read by the broken property, and changed in this step", isCulprit],
    ["Read by the broken property", (i) => isRead(i) && !isCulprit(i)],
    [`Changed in ${whose}`, (i) => !isRead(i) && hasChanged(i)],
    [step === trace.steps[0] ? "The state" : `Unchanged in ${whose}`, (i) => !isRead(i) && !hasChanged(i)],
  ];
  for (const [heading, belongs] of groups) {
    const members = step.rows.filter(belongs);
    if (members.length) add(state, "h4", "", heading);
    for (const i of members) {
      const row = trace.values[i];
      const className = `${isRead(i) ? "read" : ""} ${isCulprit(i) ? "culprit" : ""} ${hasChanged(i) ? "changed" : ""}`;
      drawValue(addRow(state, className, row.name, row.seen), row, step.changes?.[i]);
    }
  }
}
