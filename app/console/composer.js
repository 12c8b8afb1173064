// Sends messages. One stays in the outbox until it is known to be stored, so that nothing typed is lost.

import { api, pause } from "./api.js";
import { mediaPicker, upload } from "./attachments.js";
import { fill, h } from "./dom.js";
import { localTime } from "./format.js";
import { projectField } from "./memories.js";
import { outcomeBadge, outcomeOf } from "./outcomes.js";
import { draft, session } from "./session.js";
import * as ui from "./widgets.js";

const ROLES = [
  ["user", "The user"],
  ["assistant", "The assistant"],
];
const UNDER_WAY = ["sending", "pending"];
const OUTAGE_MILLISECONDS = 2000;

const newId = () => `console-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;

/** Each message has its own event id, so sending it again never stores it twice. */
function outbox(unsent, stored, edit) {
  const element = h("ul.outbox", { "aria-label": "Outbox", "aria-live": "polite" });
  const messages = new Set(unsent.get());
  const files = new Map();
  let queue = Promise.resolve();
  // Once the page is left, the next outbox has taken the messages over.
  const changed = () => {
    if (!element.isConnected) return;
    unsent.set(messages.size && [...messages]);
    fill(element, [...messages].map(row));
  };
  const update = (message, status, reason) => {
    Object.assign(message, { status, reason });
    changed();
  };
  const remove = (message) => {
    messages.delete(message);
    changed();
  };
  const follow = async (message) => {
    update(message, "pending", "Accepted. Waiting for a worker to store it.");
    while (element.isConnected) {
      const { status, reason } = await outcomeOf(message.receipt).catch(async (error) => {
        if (!error.retryable && error.code !== "abandoned") return { status: "unknown", reason: error.message };
        await pause(OUTAGE_MILLISECONDS);
        return { status: "pending" };
      });
      if (status === "pending" || !element.isConnected) continue;
      if (status !== "stored" && status !== "duplicate") return update(message, status, reason);
      if (reason && status === "stored") ui.toast(reason, "failed");
      remove(message);
      return stored(message.event);
    }
  };
  const publish = async (message) => {
    try {
      message.event.attachments ??= await upload(message.event, files.get(message) ?? []);
      message.receipt = await api("POST", "events", { tenant: message.event.tenant }, message.event);
      follow(message);
    } catch (error) {
      update(message, "failed", error.message);
    }
  };
  const send = (message) => {
    update(message, "sending", null);
    queue = queue.then(() => publish(message));
  };
  const takeBack = (message) => {
    edit(message.event.content, files.get(message) ?? []);
    remove(message);
  };
  const row = (message) =>
    h(
      "li",
      h(
        "div.grow",
        h("p.clamped", { dir: "auto" }, message.event.content),
        h("p.notes", outcomeBadge(message.status), " ", message.reason),
      ),
      !UNDER_WAY.includes(message.status) &&
        h(
          "div.row",
          ui.button("Edit", () => takeBack(message)),
          ui.button("Send again", () => send(message)),
        ),
    );
  const inquire = async (message) => {
    const { user_id, event_id } = message.event;
    const outcome = await api("GET", "events/outcome", { user_id, event_id }).catch((error) => ({
      reason: error.message,
    }));
    if (outcome.status === "stored") remove(message);
    else update(message, "unknown", outcome.reason ?? "The page was left before the service answered.");
  };
  const resume = () => {
    for (const message of messages) {
      if (message.status === "pending") follow(message);
      else if (message.status === "sending") inquire(message);
    }
    changed();
  };
  queueMicrotask(resume);
  element.add = (event, attached) => {
    const message = { event };
    messages.add(message);
    files.set(message, attached);
    send(message);
  };
  return element;
}

/** Without a `user`, it asks for one. `stored` is called with each event once it is. */
export function composer({ user, project, conversation }, stored) {
  const picker = mediaPicker();
  const { tenant } = session.identity;
  const unsaved = draft(user, "message");
  const text = h("textarea", {
    name: "text",
    rows: 2,
    placeholder: "I moved to Hamburg, and I'm allergic to peanuts.",
  });
  const put = (words, files) => {
    text.value = words;
    text.dispatchEvent(new Event("input", { bubbles: true }));
    picker.choose(files);
    text.focus();
  };
  const edit = (words, files) => put([words, text.value].filter(Boolean).join("\n"), [...files, ...picker.files]);
  const sent = outbox(draft(user, "outbox"), stored, edit);
  const send = () => {
    if (!text.value.trim() && !picker.files.length) return text.focus();
    const asked = ui.valuesOf(element);
    const where = { user_id: user ?? asked.user, session_id: asked.session || null, project: asked.project || null };
    sent.add(
      { tenant, ...where, event_id: newId(), role: asked.role, content: text.value, timestamp: localTime() },
      picker.files,
    );
    put("", []);
  };
  const barred = session.lacks("write");
  const element = ui.form(
    "panel.stack",
    send,
    ui.field("Message", text),
    h(
      "div.filters",
      !user && ui.field("User's id", ui.input({ name: "user", value: "emma", required: true })),
      ui.field("Said by", ui.select({ name: "role" }, ROLES)),
      ui.field("Conversation", ui.input({ name: "session", value: conversation ?? "console", placeholder: "None" })),
      projectField(project),
    ),
    h("div.row", picker.element, h("span.grow"), ui.submit("Add message", barred)),
    sent,
  );
  text.addEventListener("keydown", (event) => {
    // While Chinese is being typed, Enter picks a word.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || barred) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return ui.drafted(element, unsaved);
}
