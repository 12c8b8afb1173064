// The last turns, and a way to add one.

import { api, session } from "./api.js";
import { attachments, mediaPicker, upload } from "./attachments.js";
import { opener, speaker } from "./cards.js";
import { detailOpener } from "./detail.js";
import { h } from "./dom.js";
import { localNow, moment } from "./format.js";
import { go } from "./place.js";
import { button, empty, field, form, heading, region, select, submit, toast } from "./widgets.js";

const STEP = 50;
const WAIT_SECONDS = 5;
const ROLES = [
  ["user", "As the user"],
  ["assistant", "As the assistant"],
];

async function publish(event, files) {
  const cited = await upload(event.user_id, files);
  return api("POST", "events", {}, { ...event, session_id: "console", timestamp: localNow(), attachments: cited });
}

/** Resolves to whether it was stored while `element` was on the page. A first picture may wait for its model. */
async function stored(receipt, element) {
  for (let round = 0; element.isConnected; round++) {
    const [outcome] = (await api("POST", "events/outcomes", { wait: true, timeout: WAIT_SECONDS }, receipt)).items;
    if (outcome.status === "rejected") throw new Error(outcome.reason);
    if (outcome.status !== "pending") return element.isConnected;
    if (round === 0) toast("Accepted. Waiting for a worker to store it…");
  }
  return false;
}

/** `user` gives the user's id when the message is sent. */
function composer(user, sent, ...before) {
  const picker = mediaPicker();
  const text = h("textarea", { rows: 2, placeholder: "I moved to Hamburg, and I'm allergic to peanuts." });
  const send = async ({ role }) => {
    if (!text.value.trim() && !picker.files.length) return text.focus();
    const receipt = await publish({ user_id: user(), role: role.value, content: text.value }, picker.files);
    text.value = "";
    picker.clear();
    if (await stored(receipt, element)) await sent();
  };
  const element = form(
    "panel.stack",
    send,
    before,
    field("Message", text),
    h("div.row", select({ name: "role", "aria-label": "Role" }, ROLES), picker.element, h("span.grow"), [
      submit("Add message", "write"),
    ]),
  );
  text.addEventListener("keydown", (event) => {
    // While Chinese is being typed, Enter picks a word.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !session.may("write")) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return element;
}

const turn = (memory, open) =>
  h(
    "li.turn",
    { "data-role": memory.role ?? "user" },
    h(
      "p.notes",
      [h("b", speaker(memory)), " · ", moment(memory.valid_from)],
      memory.session_id && ` · ${memory.session_id}`,
    ),
    opener(memory, open),
    attachments(memory),
  );

export function conversationPage({ user }) {
  let last = STEP;
  const again = () => turns.refresh();
  const earlier = () => {
    last += STEP;
    return again();
  };
  const open = detailOpener(again);
  const turns = region(async () => {
    const { items } = await api("GET", "turns", { user_id: user, all_sessions: true, last });
    if (!items.length) return empty("No turns yet", h("p", "Add a message, then look for its facts under Memories."));
    return [
      h(
        "ol.turns",
        items.reverse().map((memory) => turn(memory, open)),
      ),
      items.length === last && h("div.row.centre", button("Show earlier", earlier, { "data-focus": "earlier" })),
    ];
  }, "div.stack");
  const purpose = "The last turns, newest first. A message added here goes the same way as an agent's.";
  return [heading("Conversation", purpose), composer(() => user, again), turns];
}

export function welcomePage({ tenant }) {
  const user = h("input", { value: "emma", required: true, autocomplete: "off" });
  const sent = () => go("memories", { user: user.value, kinds: "all" });
  const address = JSON.stringify(location.origin + location.pathname.slice(0, -1));
  const connection = [address, session.key && "api_key=key", tenant && `tenant=${JSON.stringify(tenant)}`];
  const code = `import nightfold

with nightfold.connect(${connection.filter(Boolean).join(", ")}) as memory:
    memory.add("I'm allergic to peanuts.", user_id="emma")`;
  return [
    heading("Nothing is remembered yet", "Add a first message, and see which facts come of it."),
    composer(() => user.value, sent, field("Who says it", user)),
    h("section.stack", h("h2", "Or from your agent"), h("pre", code)),
  ];
}
