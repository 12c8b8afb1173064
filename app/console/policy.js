// The rules that this service was started with.

import { api } from "./api.js";
import { h } from "./dom.js";
import { count, label } from "./format.js";
import { region } from "./regions.js";
import { badge, heading, list, properties, table } from "./widgets.js";

const EXAMPLE = String.raw`[never]
topics = ["health", "payment"]
patterns = ['EMP-\d{6}']

[keep.order_number]
pattern = 'ORD-\d{5}'
many = true

[retention]
max_age_days = 30`;

const panel = (title, purpose, content) =>
  h("section.panel.stack", { "aria-label": title }, h("div", h("h2", title), h("p.muted", purpose)), content);

function never({ topics, patterns }) {
  if (!topics.length && !patterns.length)
    return panel("Never kept", "Only secrets, such as passwords and card numbers.");
  return panel(
    "Never kept",
    "Cut from turns and facts alike, as secrets are.",
    properties([
      [
        "Topics",
        topics.length > 0 &&
          h(
            "div.row",
            topics.map((topic) => badge(label(topic), "bad")),
          ),
      ],
      [
        "Patterns",
        patterns.length > 0 &&
          h(
            "div.row",
            patterns.map((pattern) => h("code.pattern", pattern)),
          ),
      ],
    ]),
  );
}

function always(rules) {
  const row = ([name, { pattern, examples, many }]) => [
    h("code", name),
    [
      pattern && h("code.pattern", pattern),
      list(
        "ul",
        examples.map((example) => h("q", example)),
      ),
    ],
    many ? "Is added" : "Replaces the last",
  ];
  const rows = Object.entries(rules).map(row);
  if (!rows.length) return panel("Always kept", "No rules: the reader decides what becomes a fact.");
  return panel(
    "Always kept",
    "Made a fact, whatever the reader thinks.",
    table(["Rule", "Pattern or examples", "A new value"], rows),
  );
}

function draw(policy) {
  const days = policy.retention.max_age_days;
  const { topics, patterns } = policy.never;
  const blank = !days && !topics.length && !patterns.length && !Object.keys(policy.keep).length;
  return [
    never(policy.never),
    always(policy.keep),
    panel(
      "Kept for",
      days ? `${count(days, "day")} from when it was said, however often it is recalled.` : "No age limit.",
    ),
    h(
      "p.muted",
      ["To change it, name a file in ", h("code", "NIGHTFOLD_POLICY"), " and restart the service and the workers. "],
      [h("code", "nightfold rebuild"), " applies it to what is stored."],
    ),
    blank && h("pre", EXAMPLE),
  ];
}

export const policyPage = () => [
  heading("Policy", "What this tenant never keeps, what it always does, and for how long."),
  region(() => api("GET", "policy"), draw),
];
