// The HTTP API, drawn from the service's own OpenAPI document.

import { request } from "./api.js";
import { h } from "./dom.js";
import { badge, heading, region, table } from "./widgets.js";

const prose = (text = "") => text.split("`").map((piece, place) => (place % 2 ? h("code", piece) : piece));

const alternatives = (schema) => (schema.anyOf ?? [schema]).filter((one) => one.type !== "null");

function typeName(schema) {
  const name = (one) => {
    if (one.$ref) return one.$ref.split("/").pop();
    if (one.enum) return one.enum.join(" | ");
    return one.type === "array" ? `list of ${typeName(one.items ?? {})}` : (one.format ?? one.type ?? "any");
  };
  return alternatives(schema).map(name).join(" | ");
}

function fieldRow(name, schema, required) {
  const preset = schema.default === undefined ? "" : ` Default: ${JSON.stringify(schema.default)}.`;
  const meaning = [required && h("b", "Required. "), prose(schema.description), preset];
  return [h("code", name), h("span.muted", typeName(schema)), meaning];
}

function body(title, content, spec) {
  const schema = content?.["application/json"]?.schema;
  if (!schema) return content && h("h3", `${title}: ${Object.keys(content).join(", ")}`);
  const model = spec.components.schemas[alternatives(schema)[0].$ref?.split("/").pop()] ?? {};
  const row = ([name, one]) => fieldRow(name, one, title === "Body" && model.required?.includes(name));
  return [
    h("h3", `${title}: ${typeName(schema)}`),
    table(["Field", "Type", "Meaning"], Object.entries(model.properties ?? {}).map(row)),
  ];
}

function operation({ method, path, details }, spec) {
  const parameters = (details.parameters ?? []).map((one) => fieldRow(one.name, one.schema, one.required));
  const [status, answer] = Object.entries(details.responses)[0];
  return h(
    "details.panel.operation",
    h("summary", h("b", method.toUpperCase()), h("code.grow", path), details["x-rights"] && badge(details["x-rights"])),
    h(
      "div.stack",
      h("p", prose(details.description)),
      parameters.length > 0 && table(["Parameter", "Type", "Meaning"], parameters),
      body("Body", details.requestBody?.content, spec),
      body(`Answer ${status}`, answer.content, spec),
    ),
  );
}

export function referencePage() {
  const groups = region(async () => {
    const spec = await (await request("GET", "openapi.json")).json();
    const all = Object.entries(spec.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, details]) => ({ method, path, details })),
    );
    const group = ({ name, description }) =>
      h(
        "section.stack",
        h("div", h("h2", name), h("p.muted", prose(description))),
        h(
          "div.cards",
          all.filter(({ details }) => details.tags.includes(name)).map((one) => operation(one, spec)),
        ),
      );
    return spec.tags.map(group);
  }, "div.page");
  const source = h("a", { href: "openapi.json" }, "openapi.json");
  return [heading("HTTP API", "Every operation, with the rights that it needs.", source), groups];
}
