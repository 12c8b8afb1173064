// The parts that every page is made of.

import { h } from "./dom.js";

const TOAST_MILLISECONDS = { done: 8000, failed: 12000 };
const TYPING_MILLISECONDS = 250;

/** Gives a listener that calls `work` once typing has paused, unless its control has left the page by then. */
export function afterTyping(work) {
  let timer;
  return ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => target.isConnected && work(), TYPING_MILLISECONDS);
  };
}

export function toast(message, kind = "done") {
  const tray = document.getElementById("toasts");
  const note = h(`p.toast.${kind}`, message);
  tray.append(note);
  // Shown anew, so that it lies above any open dialog.
  tray.togglePopover(false);
  tray.togglePopover(true);
  setTimeout(() => note.remove(), TOAST_MILLISECONDS[kind]);
}

/** Runs `work` once at a time, marking the control as busy. It is not disabled, which would cost it the focus. */
export async function attempt(control, work) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    if (error.code !== "abandoned") toast(error.message, "failed");
  } finally {
    control.ariaBusy = "false";
  }
}

/** `barred` is the reason why the key may not use it, if there is one. */
export function button(content, work, { style = "plain", barred = null, ...properties } = {}) {
  const element = h(`button.${style}`, { type: "button", ...properties, ...locked(barred) }, content);
  element.addEventListener("click", () => attempt(element, work));
  return element;
}

const locked = (barred) => (barred ? { disabled: true, title: barred } : {});

export function form(selector, work, ...children) {
  const element = h(`form.${selector}`, children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(element.querySelector("button[type=submit]") ?? element, () => work(element.elements));
  });
  return element;
}

/** A form's named controls, as plain values. */
export const valuesOf = (element) =>
  Object.fromEntries(
    [...element.elements]
      .filter((control) => control.name)
      .map((control) => [control.name, control.type === "checkbox" ? control.checked : control.value]),
  );

/** Fills a form from a draft, and keeps that up to date for as long as the form has a text. */
export function drafted(element, draft) {
  for (const [name, value] of Object.entries(draft.get() ?? {})) {
    const control = element.elements[name];
    if (control) control[control.type === "checkbox" ? "checked" : "value"] = value;
  }
  element.addEventListener("input", () => draft.set(element.elements.text.value && valuesOf(element)));
  return element;
}

export const submit = (text, barred = null) => h("button.primary", { type: "submit", ...locked(barred) }, text);

export const field = (name, control) => h("label.field", h("span", name), control);

export const input = (properties) => h("input", { autocomplete: "off", ...properties });

export const select = (properties, options) =>
  h(
    "select",
    properties,
    options.map(([value, text]) => h("option", { value }, text)),
  );

export const checkbox = (text, properties) => h("label.check", h("input", { type: "checkbox", ...properties }), text);

export const badge = (text, tone = "plain") => h("span.badge", { "data-tone": tone }, text);

export const heading = (title, purpose, ...actions) =>
  h("header.heading", h("div", h("h1", title), h("p.muted", purpose)), actions.length > 0 && h("div.row", actions));

export const empty = (title, ...more) => h("div.empty", h("h2", title), more);

export const problem = (error) => h("p.problem", { role: "alert" }, error.message);

export const tally = (text) => h("p.muted", { role: "status" }, text);

export const list = (selector, items) =>
  h(
    selector,
    items.map((item) => h("li", [item])),
  );

/** Nothing at all, without items. */
export const section = (title, items, selector = "ul.lines") =>
  items.length > 0 && h("section", h("h3", title), list(selector, items));

/** Pairs of a name and a value. Those without a value are left out. */
export const properties = (pairs, selector = "dl.properties") =>
  h(
    selector,
    pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", [value])]),
  );

export const tiles = (pairs, selector = "dl.tiles") =>
  h(
    selector,
    pairs.filter(Boolean).map(([name, value]) => h("div.tile", h("dt", name), h("dd", value))),
  );

/** Each cell names its column, for screens so narrow that a row is stacked. */
export function table(columns, rows) {
  const head = columns.map((name) => h("th", { scope: "col" }, name));
  const cell = (content, place) => h("td", { "data-column": columns[place] }, h("div", [content]));
  const body = rows.map((cells) => h("tr", cells.map(cell)));
  return h("div.table", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/** A click outside does not close it, since that is too easily done over something typed. */
export function modal(selector, name, ...children) {
  const dialog = h(`dialog.${selector}`, { "aria-label": name }, children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A dialog with a form. It closes once `work` has succeeded. */
export function question(title, work, agree, ...children) {
  const done = async (controls) => {
    await work(controls);
    dialog.close();
  };
  const cancel = button("Cancel", () => dialog.close("cancelled"));
  const dialog = modal(
    "question",
    title,
    form("stack", done, h("h2", title), children, h("div.row.end", cancel, agree)),
  );
  return dialog;
}

export const danger = (text) => h("button.danger", { type: "submit" }, text);

export const copyButton = (text) =>
  // Browsers offer no clipboard to pages over plain HTTP, but on localhost.
  navigator.clipboard &&
  button("Copy", () => navigator.clipboard.writeText(text).then(() => toast("Copied.")), { style: "quiet" });
