// The frame: who is signed in, whose memories are shown, and which page.

import { api, session } from "./api.js";
import { releaseAttachments } from "./attachments.js";
import { consolidationPage } from "./consolidation.js";
import { conversationPage, welcomePage } from "./conversation.js";
import { fill, h, icon } from "./dom.js";
import { label } from "./format.js";
import { memoriesPage } from "./memories.js";
import { pipelinePage } from "./pipeline.js";
import { go, here, link, note } from "./place.js";
import { referencePage } from "./reference.js";
import { searchPage } from "./search.js";
import { timelinePage } from "./timeline.js";
import { button, field, form, heading, problem, submit } from "./widgets.js";

const PAGES = new Map([
  ["search", { title: "Search", draw: searchPage, ofUser: true }],
  ["memories", { title: "Memories", draw: memoriesPage, ofUser: true }],
  ["timeline", { title: "Timeline", draw: timelinePage, ofUser: true }],
  ["conversation", { title: "Conversation", draw: conversationPage, ofUser: true }],
  ["consolidation", { title: "Consolidation", draw: consolidationPage }],
  ["pipeline", { title: "Pipeline", draw: pipelinePage }],
  ["api", { title: "HTTP API", draw: referencePage }],
]);
const THEMES = ["system", "light", "dark"];
const STORED_THEME = "nightfold.theme";
const [main, nav, scope, account] = ["main", "nav", "scope", "account"].map((id) => document.getElementById(id));
let latest = 0;

function themeButton() {
  const apply = (theme) => {
    localStorage.setItem(STORED_THEME, (document.documentElement.dataset.theme = theme));
    fill(element, `Theme: ${theme}`);
  };
  const next = () => apply(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length]);
  const element = button("", next, { style: "quiet" });
  apply(localStorage.getItem(STORED_THEME) ?? "system");
  return element;
}

function useKey(secret) {
  session.key = secret;
  // A key brings its own tenant, and perhaps its own user.
  if (secret) note({ tenant: null });
  else note({ tenant: null, user: null });
  return draw();
}

function signInPage(error) {
  const secret = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  return [
    heading("Sign in", "This service needs a key. It is kept in this tab until you close it."),
    form(
      "panel.stack.narrow",
      () => useKey(secret.value.trim()),
      session.key && problem(error),
      field("API key", secret),
      h("div.row", submit("Sign in")),
      h(
        "p.muted",
        "Open the link that ",
        h("code", "nightfold serve"),
        " printed, or make a key with ",
        h("code", "nightfold keys create"),
        ".",
      ),
    ),
  ];
}

/** A box that takes any id, and offers the known ones. The current one steps aside, or it would filter the offer. */
function chooser(name, current, known, choose, fixed) {
  const list = `known-${name}`;
  const input = h("input", { value: current ?? "", placeholder: current, list, autocomplete: "off", disabled: fixed });
  input.addEventListener("focus", () => known.length && (input.value = ""));
  input.addEventListener("blur", () => (input.value ||= current ?? ""));
  input.addEventListener("change", () => input.value && choose(input.value));
  return [
    field(label(name), input),
    h(
      "datalist",
      { id: list },
      known.map((value) => h("option", { value })),
    ),
  ];
}

function drawFrame({ page, user }, users) {
  const who = session.identity;
  const entry = ([name, { title }]) =>
    h("a", { href: link(name), "aria-current": name === page ? "page" : null }, icon(name), title);
  fill(nav, [...PAGES].map(entry));
  fill(
    scope,
    who && chooser("tenant", who.tenant, [], (tenant) => go(page, { tenant, user: null }), Boolean(who.key_id)),
    who && chooser("user", user, users, (other) => go(page, { user: other }), Boolean(who.user_id)),
  );
  fill(
    account,
    who && h("p.notes", who.key_id ? `Key ${who.key_id} · ${who.rights}` : "The service's own key"),
    h("div.row", themeButton(), session.key && button("Sign out", () => useKey(null), { style: "quiet" })),
  );
}

async function load() {
  try {
    const [identity, users] = await Promise.all([api("GET", "me"), api("GET", "users", { limit: 1000 })]);
    return { identity, users: users.items.sort() };
  } catch (error) {
    return { identity: null, users: [], error };
  }
}

function content(place, error) {
  const page = PAGES.get(place.page);
  if (!error) return page.ofUser && !place.user ? welcomePage(place) : page.draw(place);
  if (page.draw === referencePage) return referencePage();
  if (error.code === "unauthorized") return signInPage(error);
  const startOver = h("a", { href: "#/search" }, "Start over");
  return [heading("Something is wrong", "", startOver, button("Try again", draw)), problem(error)];
}

/** The link that `nightfold serve` prints holds its key, which must stay neither in the address bar nor in history. */
function takeKeyFromLink() {
  const [, secret] = location.hash.match(/^#key=(\w+)$/) ?? [];
  if (!secret) return;
  session.key = secret;
  history.replaceState(null, "", link("search"));
}

async function draw() {
  takeKeyFromLink();
  const turn = ++latest;
  session.identity = null;
  const { identity, users, error } = await load();
  if (turn !== latest) return;
  session.identity = identity;
  if (!PAGES.has(here().page)) history.replaceState(null, "", link("search"));
  note({ user: identity?.user_id ?? here().user ?? users[0] });
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  releaseAttachments();
  const place = here();
  document.title = `${PAGES.get(place.page).title} · Nightfold`;
  drawFrame(place, users);
  fill(main, h("div.page", content(place, error)));
  (main.querySelector("input[name=q], input[type=password]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", draw);
addEventListener("nightfold:locked", draw);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  if (here().page === "search") main.querySelector("input[name=q]")?.select();
  else go("search");
});
document.getElementById("skip").addEventListener("click", () => main.focus());
fill(account, themeButton());
draw();
