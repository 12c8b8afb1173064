// Pictures and recordings. They are fetched with the key and shown from memory, since <img> cannot send a header.

import { api, request } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { session } from "./session.js";
import { button } from "./widgets.js";

const fetched = new Map();

/** Frees the files of the page that is being left. */
export function releaseAttachments() {
  for (const url of fetched.values()) url.then(URL.revokeObjectURL, () => {});
  fetched.clear();
}

function objectUrl(user, digest) {
  const name = `${digest}${user}`;
  if (!fetched.has(name)) {
    const response = request("GET", `v1/attachments/${digest}`, { user_id: user });
    fetched.set(name, response.then((file) => file.blob()).then(URL.createObjectURL));
  }
  return fetched.get(name);
}

function figure(user, { digest, media_type, size, caption, name, error }) {
  const title = caption ?? name ?? "Attachment";
  const element = h("figure.attachment");
  const failed = (reason) => fill(element, h("p.problem", `${title}: ${reason}`));
  // A file that was refused has no bytes. One that only the models could not read can still be shown.
  if (error && !size) return failed(error);
  const media = media_type.startsWith("image/")
    ? h("img", { alt: title })
    : h("audio", { controls: true, preload: "metadata", "aria-label": title });
  objectUrl(user, digest).then(
    (url) => (media.src = url),
    (problem) => {
      fetched.delete(`${digest}${user}`);
      failed(problem.message);
    },
  );
  return fill(element, media, h("figcaption", title, error && ` · Not searchable. ${error}`));
}

export const attachments = (memory) =>
  memory.attachments.length > 0 &&
  h(
    "div.attachments",
    memory.attachments.map((one) => figure(memory.user_id, one)),
  );

export function checkSize(file) {
  const most = session.identity.limits.max_attachment_bytes;
  if (file.size > most) throw new Error(`${file.name} is over the limit of ${most.toLocaleString()} bytes.`);
}

/** A button that opens the file dialog, and the chosen files as chips that remove them. */
export function filePicker({ text, symbol, accept, multiple, barred, onchange = () => {} }) {
  const chips = h("span.row");
  const choose = (files) => {
    picker.files = files;
    fill(chips, files.map(chip));
    onchange();
  };
  const drop = (file) => {
    choose(picker.files.filter((other) => other !== file));
    open.focus();
  };
  const chip = (file) =>
    button([file.name, icon("close")], () => drop(file), { style: "chip", "aria-label": `Remove ${file.name}` });
  const input = h("input", { type: "file", accept, multiple, hidden: true });
  input.addEventListener("change", () => {
    choose([...(multiple ? picker.files : []), ...input.files]);
    input.value = "";
  });
  const open = button([icon(symbol), text], () => input.click(), { barred });
  const picker = { element: h("span.row", open, input, chips), files: [], choose };
  return picker;
}

export const mediaPicker = () =>
  filePicker({
    text: "Attach",
    symbol: "attach",
    accept: "image/*,audio/*",
    multiple: true,
    barred: session.lacks("write"),
  });

/** The tenant is named, since the page may have moved to another by the time of the call. */
export function upload({ tenant, user_id }, files) {
  files.forEach(checkSize);
  return Promise.all(files.map((file) => api("POST", "attachments", { tenant, user_id, name: file.name }, file)));
}
