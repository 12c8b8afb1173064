// Signs in, and draws the page that the address names.

import { api, hangUp } from "./api.js";
import { releaseAttachments } from "./attachments.js";
import { blockPage } from "./block.js";
import { changesPage } from "./changes.js";
import { consolidationPage } from "./consolidation.js";
import { conversationPage, welcomePage } from "./conversation.js";
import { openMemory } from "./detail.js";
import { fill, h } from "./dom.js";
import { memoriesPage } from "./memories.js";
import { pipelinePage } from "./pipeline.js";
import { go, here, link, note, returnToScroll } from "./router.js";
import { policyPage } from "./policy.js";
import { profilePage } from "./profile.js";
import { watchService } from "./heartbeat.js";
import { allLoaded, refreshStalled } from "./regions.js";
import { searchPage } from "./search.js";
import { session } from "./session.js";
import { drawSidebar } from "./sidebar.js";
import { timelinePage } from "./timeline.js";
import { usersPage } from "./users.js";
import { empty, field, form, heading, input, problem, submit } from "./widgets.js";

const PAGES = new Map([
  ["search", { title: "Search", draw: searchPage, ofUser: true }],
  ["block", { title: "Prompt block", draw: blockPage, ofUser: true }],
  ["profile", { title: "Profile", draw: profilePage, ofUser: true }],
  ["memories", { title: "Memories", draw: memoriesPage, ofUser: true }],
  ["timeline", { title: "Timeline", draw: timelinePage, ofUser: true }],
  ["conversation", { title: "Conversation", draw: conversationPage, ofUser: true }],
  ["users", { title: "Users", draw: usersPage }],
  ["changes", { title: "Changes", draw: changesPage }],
  ["consolidation", { title: "Consolidation", draw: consolidationPage, barred: () => session.lacksWhole("read") }],
  ["policy", { title: "Policy", draw: policyPage, barred: () => session.lacks("admin") }],
  ["pipeline", { title: "Pipeline", draw: pipelinePage, barred: () => session.lacksWhole("admin") }],
]);
const AGAIN_MILLISECONDS = 3000;
const main = document.getElementById("main");
let latest = 0;
let knownFor = null;

function useKey(secret) {
  hangUp("key");
  session.key = secret;
  session.identity = null;
}

/** It asks nothing of the service, which may be hanging. */
function signOut() {
  useKey(null);
  fill(document.getElementById("toasts"));
  history.replaceState(null, "", "#/search");
  draw();
}

function signInPage(error) {
  const secret = input({ type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const signIn = () => {
    useKey(secret.value.trim());
    // A key brings its own tenant.
    note({ tenant: null });
    return draw();
  };
  const ways = ["Open the link that ", h("code", "nightfold serve"), " printed, or make a key with "];
  return [
    heading("Sign in", "This service needs a key. It is kept in this tab until you close it."),
    form(
      "panel.stack.narrow",
      signIn,
      error && problem(error),
      field("API key", secret),
      h("div.row", submit("Sign in")),
      h("p.muted", ways, h("code", "nightfold keys create"), "."),
    ),
  ];
}

function content(place) {
  const { title, draw, ofUser, barred } = PAGES.get(place.page);
  if (barred?.()) return [heading(title, ""), empty(barred(), h("p", "Sign out to use another key."))];
  return ofUser && !place.user ? welcomePage(place) : draw(place);
}

/** The link that `nightfold serve` prints holds its key, which must stay neither in the address bar nor in history. */
function takeKeyFromLink() {
  const [, secret] = location.hash.match(/^#key=(\w+)$/) ?? [];
  if (!secret) return;
  useKey(secret);
  history.replaceState(null, "", link("search"));
}

function show(page) {
  const place = here();
  document.title = `${session.identity ? `${PAGES.get(place.page).title} · ` : ""}Nightfold`;
  drawSidebar(PAGES, place, signOut);
  fill(main, h("div.page", page));
  (main.querySelector("input[name=q], input[type=password]") ?? main).focus({ preventScroll: true });
}

/** Who is signed in, and the user to open where the address names none. */
async function introduce() {
  const identity = session.identity ?? (await api("GET", "me"));
  const user = identity.user_id ?? here().user ?? (await api("GET", "users", { limit: 1 })).items[0];
  return { identity, user };
}

async function draw() {
  takeKeyFromLink();
  const turn = ++latest;
  hangUp("page");
  releaseAttachments();
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  if (!PAGES.has(here().page)) history.replaceState(null, "", link("search"));
  if (knownFor !== (knownFor = here().tenant)) session.identity = null;
  if (!session.key) return show(signInPage());
  if (!session.identity || !here().user) show(h("div", { "aria-busy": "true" }));

  const { identity = null, user, error } = await introduce().catch((error) => ({ error }));
  if (turn !== latest) return;
  session.identity = identity;
  if (error?.retryable) setTimeout(() => turn === latest && draw(), AGAIN_MILLISECONDS);
  if (error?.code === "unauthorized") return show(signInPage(error));
  if (error)
    return show([heading("Something is wrong", "", h("a", { href: "#/search" }, "Start over")), problem(error)]);

  note({ user, project: identity.project ?? here().project });
  const place = here();
  show(content(place));
  returnToScroll(allLoaded(main));
  if (place.open && (place.of ?? user)) openMemory({ id: place.open, user_id: place.of ?? user });
}

addEventListener("hashchange", draw);
addEventListener("nightfold:locked", () => {
  session.identity = null;
  draw();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  if (here().page === "search") main.querySelector("input[name=q]")?.select();
  else go("search");
});
document.getElementById("skip").addEventListener("click", () => main.focus());
watchService(document.getElementById("outage"), () =>
  main.querySelector(".page > [aria-busy]:not(.region)") ? draw() : refreshStalled(),
);
draw();
