// Whose memories are shown, the way to each page, and who is signed in.

import { api } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { dotted } from "./format.js";
import { go, here, link } from "./router.js";
import { session } from "./session.js";
import { themeButton } from "./theme.js";
import { button, field, input, toast } from "./widgets.js";

const [nav, scope, account] = ["nav", "scope", "account"].map((id) => document.getElementById(id));

const users = async () => (await api("GET", "users", { limit: 1000 })).items;

async function projects() {
  const where = JSON.stringify({ project: { $ne: null } });
  const query = { user_id: here().user, where, newest_first: true, limit: 500 };
  return query.user_id ? new Set((await api("GET", "memories", query)).items.map(({ project }) => project)) : [];
}

/** The page stays, and so do its filters. What was open in it belongs to the old scope. */
function move(values) {
  const { page, ...place } = here();
  go(page, { ...place, shown: null, open: null, of: null, run: null, conversation: null, ...values });
}

/** A box that takes any id, and offers those that `known` gives. The current one steps aside, or it would filter them. */
function chooser(title, current, fixed, choose, known) {
  const offer = h("datalist", { id: `known-${title}` });
  const box = input({ value: current, placeholder: current ?? "All", list: offer.id, disabled: Boolean(fixed) });
  box.addEventListener("focus", async () => {
    if (!known) return;
    box.value = "";
    const values = await known().catch((error) => toast(error.message, "failed"));
    fill(
      offer,
      [...(values ?? [])].filter(Boolean).map((value) => h("option", { value })),
    );
  });
  box.addEventListener("blur", () => (box.value ||= current ?? ""));
  box.addEventListener("change", () => box.value && choose(box.value));
  return h("div.chooser", field(title, box), offer);
}

function choosers(who, { user, project }) {
  const projectBox = chooser("Project", project, who.project, (project) => move({ project }), projects);
  const clear = { style: "quiet", "aria-label": "All projects" };
  if (project && !who.project) projectBox.append(button(icon("close"), () => move({ project: null }), clear));
  return [
    chooser("Tenant", who.tenant, who.key_id, (tenant) => move({ tenant, user: null, project: null })),
    chooser("User", user, who.user_id, (user) => move({ user }), users),
    projectBox,
  ];
}

export function drawSidebar(pages, place, signOut) {
  const who = session.identity;
  const entry = ([name, { title }]) =>
    h("a", { href: link(name), "aria-current": name === place.page ? "page" : null }, icon(name), title);
  const group = (ofUser) =>
    who && h("div", [...pages].filter(([, page]) => Boolean(page.ofUser) === ofUser).map(entry));
  fill(nav, group(true), group(false), h("div", h("a", { href: "docs" }, icon("api"), "HTTP API")));
  nav.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  fill(scope, who && choosers(who, place));
  const key = who?.key_id
    ? dotted(`Key ${who.key_id}`, who.rights, who.agent_id && `agent ${who.agent_id}`)
    : "The service's own key";
  fill(
    account,
    who && h("p.notes", key),
    h("div.row", themeButton(), session.key && button("Sign out", signOut, { style: "quiet" })),
  );
}
