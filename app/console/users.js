// The tenant's users, of whom the sidebar offers only the first.

import { gather } from "./api.js";
import { h } from "./dom.js";
import { link } from "./router.js";
import { paged } from "./regions.js";
import { empty, heading, list } from "./widgets.js";

const draw = ({ items }) =>
  items.length
    ? list(
        "ul.cards.names",
        items.map((user) => h("a.card", { href: link("profile", { user }) }, user)),
      )
    : empty("No users yet");

export const usersPage = () => [
  heading("Users", "Everyone of whom something is held, by id."),
  paged((most) => gather("users", {}, most), draw, { first: 120 }),
];
