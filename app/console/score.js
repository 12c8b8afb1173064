// Why a hit ranks where it does: a sentence, and on request the numbers behind it.

import { h } from "./dom.js";
import { label } from "./format.js";

const EVIDENCE = {
  meaning: "Close in meaning",
  keywords: "Has the query's words",
  attribute: "States what is asked after",
  neighbours: "Turns around it match",
  conversation: "Its conversation matches",
  second_hop: "Shares rare words with the best hit",
  day: "From the day asked about",
  image: "Has a picture like it",
  identifier: "Holds an identifier of the query",
};
const BOOSTS = {
  speaker: "By the person asked about",
  subject: "Whom it is about",
  role: "Not by the side that is asked about",
  date: "From the time asked about",
  answer_type: "Has the date or name asked for",
  follow_up: "Comes late in its conversation",
  substance: "Is a fragment or a bare question",
  former: "Tells how things used to be",
  variety: "Its conversation has better hits",
  rerank: "The reranker's opinion",
};
const FACTORS = {
  relevance: "How well it answers the query, from 0 to 1",
  decay: "Below 1 for a memory that has not been said or used for a long time",
  heat: "Above 1 for a memory that is often recalled",
};

/** Evidence adds up and boosts multiply, so a 0 of the one and a 1 of the other say nothing. */
function signals(explain) {
  const row = (name) => {
    const [sign, neutral] = name in BOOSTS ? ["×", 1] : ["+", 0];
    const title = BOOSTS[name] ?? EVIDENCE[name] ?? label(name);
    return (
      Math.abs(explain[name] - neutral) >= 0.005 && [h("dt", title), h("dd", `${sign} ${explain[name].toFixed(2)}`)]
    );
  };
  const names = Object.keys(explain).filter((name) => !(name in FACTORS));
  return h("dl.signals", names.sort((a, b) => (a in BOOSTS) - (b in BOOSTS)).map(row));
}

export function scoreOf({ score, explain, reason }) {
  const factor = (name, place) => [
    place ? " × " : "= ",
    h("span", { title: FACTORS[name] }, h("b", explain[name].toFixed(2)), ` ${name}`),
  ];
  return h(
    "details.score",
    h(
      "summary",
      h("b", score.toFixed(2)),
      h("meter", { value: score, "aria-label": "Score" }),
      h("span.reason", reason),
    ),
    h(
      "p",
      Object.keys(FACTORS)
        .filter((name) => name in explain)
        .map(factor),
    ),
    signals(explain),
  );
}
