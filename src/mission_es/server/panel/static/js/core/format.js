// Formatting numbers, durations and times for display.

const NOTHING = "–";

function numbers(options) {
  const { format } = new Intl.NumberFormat("en-US", options);
  return (value) => (value == null ? NOTHING : format(value));
}

export const number = numbers();

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export const money = numbers({ style: "currency", currency: "USD" });

export const percent = (share) => (share == null ? NOTHING : `${(share * 100).toFixed(1)}%`);

export const compact = numbers({ notation: "compact" });

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["m", 60],
  ["s", 1],
];

export function duration(ms) {
  if (ms == null) return NOTHING;
  if (ms < 1_000) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10_000) return `${Math.floor(ms / 100) / 10}s`;
  const seconds = Math.round(ms / 1_000);
  const place = UNITS.findIndex(([, size]) => seconds >= size);
  const [[unit, size], [lesser, part] = []] = UNITS.slice(place);
  const rest = lesser && Math.floor((seconds % size) / part);
  return `${Math.floor(seconds / size)}${unit}${rest ? ` ${rest}${lesser}` : ""}`;
}

export function ago(instant) {
  const ms = Date.now() - new Date(instant);
  return ms < 60_000 ? "just now" : `${duration(ms).split(" ")[0]} ago`;
}

const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const clockFormat = new Intl.DateTimeFormat(undefined, CLOCK);
const momentFormat = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  ...CLOCK,
});

export const clock = (instant) => clockFormat.format(new Date(instant));

export const moment = (instant) => momentFormat.format(new Date(instant));
