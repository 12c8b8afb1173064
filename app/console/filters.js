// Controls that narrow a read: by type, by date, and by conditions with operators.

import { h, icon } from "./dom.js";
import { TYPES, localTime } from "./format.js";
import { button, field, input, select } from "./widgets.js";

export const TIMES = { start: "00:00", noon: "12:00", end: "23:59:59.999" };
const OWN_FIELDS = ["agent_id", "session_id", "role", "speaker", "project"];
const OPERATORS = [
  ["$eq", "is"],
  ["$ne", "is not"],
  ["$gt", "is over"],
  ["$gte", "is at least"],
  ["$lt", "is under"],
  ["$lte", "is at most"],
  ["$in", "is one of"],
];

export const dateField = (title, name, value) =>
  field(title, input({ type: "date", name, value, min: "1900-01-01", max: "2198-12-31" }));

/** That time of a date control's day, or null if it is empty. A half-typed date has no value, but is not empty. */
export function timeOf(control, time) {
  if (!control.validity.valid) {
    throw new Error(
      `“${control.labels[0].textContent}” is not a whole date between 1900 and 2198. Finish or clear it.`,
    );
  }
  return control.value ? localTime(new Date(`${control.value}T${time}`)) : null;
}

/** The fields for `narrowing`. */
export const typeAndDates = ({ type = "", since, until }) => [
  field("Type", select({ name: "type", value: type }, [["", "Any type"], ...TYPES])),
  dateField("From", "since", since),
  dateField("To", "until", until),
];

export const narrowing = ({ type, since, until }) => ({
  types: type.value ? [type.value] : null,
  since: timeOf(since, TIMES.start),
  until: timeOf(until, TIMES.end),
});

/** A date that is half typed, or cleared again, fires no change. */
export function onValidity(element, changed) {
  let refused = false;
  const look = () => refused !== (refused = Boolean(element.querySelector("[type=date]:invalid")));
  element.addEventListener("input", look);
  element.addEventListener("focusout", () => look() && changed());
}

/** Search boxes and file pickers have ways of their own. */
export function onChange(element, changed) {
  element.addEventListener("change", ({ target }) => ["search", "file"].includes(target.type) || changed());
  onValidity(element, changed);
  return element;
}

function parsed(json, otherwise) {
  try {
    return JSON.parse(json);
  } catch {
    return otherwise;
  }
}

/** 3, true and null are read as such, and "3" in quotes is text. Our own fields hold nothing but text. */
function operand(name, text) {
  const value = parsed(text, text);
  return OWN_FIELDS.includes(name) && value !== null && typeof value !== "string" ? text : value;
}

/** Rows of a field, an operator and a value. `noted` is what `note()` gave before. */
export function conditions(noted) {
  const rows = h("div.stack.conditions");
  const read = () =>
    [...rows.children]
      .map((row) => [...row.querySelectorAll("input, select")].map((control) => control.value.trim()))
      .filter(([name, , text]) => name && text);
  const addRow = ([name, operator = "$eq", text] = []) => {
    const remove = () => {
      row.remove();
      add.focus();
      rows.dispatchEvent(new Event("change", { bubbles: true }));
    };
    const row = h(
      "div.row",
      input({ value: name, list: "own-fields", placeholder: "Field or metadata key", "aria-label": "Field" }),
      select({ value: operator, "aria-label": "Operator" }, OPERATORS),
      input({ value: text, placeholder: 'web, 3, true or "3"', "aria-label": "Value" }),
      button(icon("close"), remove, { style: "quiet", "aria-label": "Remove condition" }),
    );
    rows.append(row);
    return row;
  };
  const where = () => {
    const tests = Object.create(null);
    for (const [name, operator, text] of read()) {
      if (operator in (tests[name] ??= {})) throw new Error(`Two conditions on ${name} have the same operator.`);
      const several = () => text.split(",").map((one) => operand(name, one.trim()));
      tests[name][operator] = operator === "$in" ? several() : operand(name, text);
    }
    return read().length ? tests : null;
  };
  const add = button([icon("add"), "Condition"], () => addRow().firstChild.focus());
  const offer = h(
    "datalist",
    { id: "own-fields" },
    OWN_FIELDS.map((value) => h("option", { value })),
  );
  [parsed(noted, [])].flat().filter(Array.isArray).forEach(addRow);
  return { add, rows: [rows, offer], where, note: () => read().length > 0 && JSON.stringify(read()) };
}
