// Elements and quantities. Names from a config only ever enter the page as text nodes.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(document.getElementById("blank").namespaceURI, tag), attributes, children);

const colour = (index) => `var(--s${index % 8})`;

/** `items` in batches: `draw` appends some of them, and the returned button asks for more. */
function inBatches(items, size, draw) {
  let shown = 0;
  const more = () => {
    draw(items.slice(shown, (shown += size)));
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${shown.toLocaleString("en")} of ${items.length.toLocaleString("en")} are shown)`;
  };
  const button = html("button", { class: "more", click: more });
  more();
  return button;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

const extent = (values) =>
  values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

function scaled(value, units, step, short) {
  let index = 0;
  for (; index + 1 < units.length && value >= step - 0.5; index++) value /= step;
  const digits = value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
  return `${short ? +value.toPrecision(3) : digits} ${units[index]}`.trim();
}

const PREFIXES = ["", "k", "M", "G", "T", "P"];

/** By a column's unit. `short` drops trailing zeros, for the ticks of a chart. */
const FORMATS = {
  plain: (value) => String(Number.isInteger(value) ? value : +value.toPrecision(6)),
  milliseconds: (value, short) => scaled(value * 1e6, ["ns", "µs", "ms", "s"], 1000, short),
  microseconds: (value, short) => FORMATS.milliseconds(value / 1e3, short),
  bytes: (value, short) => scaled(value, ["B", "KiB", "MiB", "GiB", "TiB"], 1024, short),
  fraction: (value) => `${(100 * value).toFixed(1)}%`,
  ratio: (value) => value.toFixed(3),
  relative_error: (value) => String(+value.toPrecision(3)),
  flops_per_second: (value, short) =>
    scaled(
      value,
      PREFIXES.map((p) => (short ? p : `${p}FLOP/s`)),
      1000,
      short,
    ),
  bytes_per_second: (value, short) =>
    scaled(
      value,
      PREFIXES.map((p) => (short ? p : `${p}B/s`)),
      1000,
      short,
    ),
};

const shown = (value, unit) => (typeof value === "number" ? FORMATS[unit](value) : String(value ?? ""));

const BASELINE = "baseline";

const caseName = (row) =>
  `${row.op_name} ${row.brief} ${row.pass ?? ""}${row.variant ? ` (${row.variant})` : ""}`;

const isWrong = (row) => row.check === "mismatch";

const hasFailed = (row) => (row.status != null && row.status !== "ok") || row.check === "failed";

/** Such a row has no speed to draw. */
const isBroken = (row) => isWrong(row) || hasFailed(row);
