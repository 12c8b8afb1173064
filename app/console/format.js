// Words for ids, dates and numbers.

const NAMES = {
  user_profile: "Profile",
  user_preference: "Preference",
  user_constraint: "Constraint",
  user_event: "Event",
  task_result: "Task result",
  domain_knowledge: "Knowledge",
  episode: "Turn",
};
export const TYPES = Object.entries(NAMES).filter(([name]) => name !== "episode");

export const label = (name) => NAMES[name] ?? name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const day = (iso) => DAY.format(new Date(iso));
export const moment = (iso) => MOMENT.format(new Date(iso));

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  if (seconds < 47 * 3600) return `${Math.round(seconds / 3600)} h`;
  const days = Math.round(seconds / 86400);
  return days < 730 ? `${days} days` : `${Math.round(days / 365.25)} years`;
}

/** With this browser's UTC offset, which tells the service what "yesterday" means. */
export function localTime(time = new Date()) {
  const offset = -time.getTimezoneOffset();
  const pad = (number) => String(Math.trunc(Math.abs(number))).padStart(2, "0");
  const local = new Date(time.getTime() + offset * 60000).toISOString().slice(0, -1);
  return `${local}${offset < 0 ? "-" : "+"}${pad(offset / 60)}:${pad(offset % 60)}`;
}

/** The parts that are there, on one line. */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export const byTime = (a, b) => new Date(a.valid_from) - new Date(b.valid_from);
