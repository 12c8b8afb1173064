// The parts that every page is made of.

import { session } from "./api.js";
import { fill, h } from "./dom.js";

const TOAST_MILLISECONDS = { done: 5000, failed: 12000 };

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
    toast(error.message, "failed");
  } finally {
    control.ariaBusy = "false";
  }
}

export function button(content, work, { style = "plain", needs = "read", ...properties } = {}) {
  const element = h(`button.${style}`, { type: "button", ...properties, ...locked(needs) }, content);
  element.addEventListener("click", () => attempt(element, work));
  return element;
}

export const locked = (needs) =>
  needs === "read" || session.may(needs) ? {} : { disabled: true, title: `Needs a key with ${needs} rights` };

export function form(selector, work, ...children) {
  const element = h(`form.${selector}`, children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(element.querySelector("button[type=submit]") ?? element, () => work(element.elements));
  });
  return element;
}

export const submit = (text, needs = "read") => h("button.primary", { type: "submit", ...locked(needs) }, text);

export const field = (name, control) => h("label.field", h("span", name), control);

export const select = (properties, options) =>
  h(
    "select",
    properties,
    options.map(([value, text]) => h("option", { value }, text)),
  );

export const checkbox = (text, properties) => h("label.check", h("input", { type: "checkbox", ...properties }), text);

export const badge = (text, tone = "plain") => h("span.badge", { "data-tone": tone }, text);

export const heading = (title, purpose, ...actions) =>
  h("header.heading", h("div", h("h1", title), h("p.muted", purpose)), h("div.row", actions));

export const empty = (title, ...more) => h("div.empty", h("h2", title), more);

export const problem = (error) => h("p.problem", { role: "alert" }, error.message);

export const table = (columns, rows) =>
  h(
    "div.table",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell) => h("td", [cell])),
          ),
        ),
      ),
    ),
  );

/** An element with `refresh()`, which draws it again. Of several draws under way, the last one asked for wins. */
export function region(draw, selector = "div") {
  const element = h(selector);
  let latest = 0;
  element.refresh = async () => {
    const turn = ++latest;
    element.ariaBusy = "true";
    const content = await draw().catch(problem);
    if (turn !== latest) return;
    const focused = element.contains(document.activeElement) && document.activeElement.dataset.focus;
    fill(element, content).ariaBusy = "false";
    if (focused) element.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus();
  };
  element.refresh();
  return element;
}

export function modal(selector, name, ...children) {
  const dialog = h(`dialog.${selector}`, { "aria-label": name, closedBy: "any" }, children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Resolves to whether the user agreed. With `typed`, that text must be typed first. */
export function confirmed(title, consequence, verb, typed = null) {
  const agree = h("button.danger", { type: "submit", disabled: typed !== null }, verb);
  const proof = h("input", { autocomplete: "off", oninput: () => (agree.disabled = proof.value !== typed) });
  const dialog = modal(
    "question",
    title,
    form(
      "stack",
      () => dialog.close("agreed"),
      h("h2", title),
      h("p.muted", consequence),
      typed !== null && field(`Type ${typed} to confirm`, proof),
      h(
        "div.row.end",
        button("Cancel", () => dialog.close()),
        agree,
      ),
    ),
  );
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "agreed")));
}

/** A list that draws a screenful at a time. */
export function growing(items, draw, step = 100) {
  const list = h("ul.cards");
  const grow = () => {
    const next = items.slice(list.children.length, list.children.length + step).map((item) => h("li", draw(item)));
    list.append(...next);
    more.hidden = list.children.length >= items.length;
    return next[0];
  };
  const more = button("Show more", () => grow().querySelector("button").focus());
  grow();
  return h("div.stack", list, h("div.row.centre", more));
}
