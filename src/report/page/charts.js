// Scales and charts. A scale is { at: value => 0..1, ticks: [[value, label]] }.

const thinned = (items, most) => items.filter((_, index) => index % Math.ceil(items.length / most) === 0);

function logScale([low, high], label, margin = 1.25) {
  [low, high] = [low / margin, high * margin];
  const span = Math.log10(high / low);
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); power++) {
    for (const digit of span > 3 ? [1] : span > 1.5 ? [1, 3] : [1, 2, 5])
      ticks.push(Number(`${digit}e${power}`));
  }
  const inside = thinned(
    ticks.filter((tick) => tick >= low && tick <= high),
    7,
  );
  return { at: (value) => Math.log10(value / low) / span, ticks: inside.map((tick) => [tick, label(tick)]) };
}

/** The round step that cuts `span` into at most `parts`. */
function roundStep(span, parts) {
  const power = 10 ** Math.floor(Math.log10(span / parts));
  return power * [1, 2, 5, 10].find((digit) => digit * power >= span / parts);
}

/** For speedups, and always with 1 on it. An interval far wider than the rest runs off its end. */
function ratioScale(rows) {
  const [least, most] = extent([1, ...rows.map((row) => row.speedup)]);
  const ends = rows.flatMap((row) => [row.speedup_low, row.speedup_high]).filter((end) => end > 0);
  const [low, high] = extent([least, most, ...ends.map((end) => Math.max(least / 1.5, Math.min(most * 1.5, end)))]);
  const label = (value) => `${+value.toPrecision(4)}×`;
  const scale = logScale([low, high], label, Math.max((high / low) ** 0.08, 1.01));
  if (high > 8 * low) return scale;
  const step = roundStep(Math.max(high - low, 0.02), 5);
  const ticks = Array.from({ length: 8 }, (_, index) => (Math.floor(low / step) + index) * step);
  const inside = ticks.filter((tick) => scale.at(tick) >= 0 && scale.at(tick) <= 1);
  return { ...scale, ticks: inside.map((tick) => [tick, label(tick)]) };
}

function zeroBasedScale(most, label) {
  const step = roundStep(most, 5);
  const count = Math.ceil(most / step);
  const ticks = Array.from({ length: count + 1 }, (_, index) => [
    index * step,
    index ? label(index * step) : "0",
  ]);
  return { at: (value) => value / (count * step), ticks };
}

/** An axis of a sweep. Numbers keep their distances, on a log scale if they range widely. */
function sweepScale(values) {
  const distinct = [...new Set(values)];
  const numeric = distinct.every((value) => typeof value === "number");
  if (numeric) distinct.sort((a, b) => a - b);
  const order = new Map(distinct.map((value, index) => [value, index]));
  const logarithmic = numeric && distinct[0] > 0 && distinct.at(-1) / distinct[0] >= 8;
  const place = logarithmic ? Math.log : numeric ? Number : (value) => order.get(value);
  const [first, last] = [place(distinct[0]), place(distinct.at(-1))];
  const inset = numeric ? 0.04 : 0.5 / distinct.length;
  const at = (value) => inset + ((1 - 2 * inset) * (place(value) - first)) / (last - first || 1);
  const ticks = [];
  for (const value of distinct) {
    const label = shown(value, "plain").slice(0, 14);
    const before = ticks.at(-1);
    if (!before || at(value) - at(before[0]) > 0.015 * (label.length + before[1].length) + 0.02)
      ticks.push([value, label]);
  }
  return { at, ticks, numeric };
}

/**
 * A figure with a grid. `marks(x, y)` draws in it, given the pixel of a value on each scale. `names` are those
 * of its colours, for the legend of a saved copy.
 */
function chart({ caption, across, up, xLabel, width, height, left = 52, names = [] }, marks) {
  const [right, top, bottom] = [width - 8, 8, height - 34];
  const within = (share) => Math.max(0, Math.min(1, share));
  const x = (value) => +(left + within(across.at(value)) * (right - left)).toFixed(1);
  const y = (value) => +(bottom - within(up.at(value)) * (bottom - top)).toFixed(1);
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${caption} by ${xLabel}` },
    up.ticks.map(([value, label]) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, label),
    ]),
    across.ticks.map(([value, label]) => [
      svg("line", { class: "grid", x1: x(value), x2: x(value), y1: top, y2: bottom }),
      svg("text", { x: x(value), y: bottom + 15, "text-anchor": "middle" }, label),
    ]),
    svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, xLabel),
    marks(x, y),
  );
  return html("figure", {}, html("figcaption", {}, caption, saveButton(drawing, caption, names)), drawing);
}

/** Stands at the edge of a chart for a row that has no speed. `fill` tells whose it is. */
function cross(x, y, fill, row, labelled) {
  const words = `${row.variant ?? ""} ${isWrong(row) ? "MISMATCH" : "failed"}`.trim();
  return svg(
    "g",
    { class: "broken" },
    svg("title", {}, `${caseName(row)}\n${words}`),
    svg("circle", { cx: x, cy: y, r: 6, fill: "var(--card)", stroke: fill }),
    svg("path", { d: `M${x - 3} ${y - 3}l6 6m0-6l-6 6`, stroke: "var(--slower)", "stroke-width": 2 }),
    labelled && svg("text", { x: x + 10, y: y + 4 }, words),
  );
}

const dot = (cx, cy, fill, tip) => svg("circle", { cx, cy, r: 3.2, fill }, svg("title", {}, tip));

const legend = (names) =>
  html(
    "div",
    { class: "line legend" },
    names.map((name, index) => html("span", {}, html("i", { style: `color:${colour(index)}` }), name)),
  );

/** A row's samples from its `histogram`, with a mark at the median. The last bar holds the whole tail. */
function histogram(row, width, height, labelled) {
  if (!row.histogram) return null;
  const [low, high, digits] = row.histogram.split(" ");
  const bar = width / digits.length;
  const path = [...digits].map(
    (digit, index) =>
      `M${index * bar} ${height}v${(-parseInt(digit, 36) / 35) * height}h${bar * 0.85}V${height}`,
  );
  const middle = Math.min(width - 1, (width * (row.median_ms - low)) / (high - low || 1) + 0.5);
  return svg(
    "svg",
    { width, height: height + (labelled ? 16 : 0) },
    svg("title", {}, `${shown(+low, "milliseconds")} to ${shown(+high, "milliseconds")}`),
    svg("path", { d: path.join(""), fill: colour(0), opacity: 0.7 }),
    svg("path", { d: `M${middle} 0V${height}`, stroke: "var(--ink)" }),
    labelled && [
      svg("text", { y: height + 13 }, shown(+low, "milliseconds")),
      svg(
        "text",
        { x: width, y: height + 13, "text-anchor": "end" },
        `${shown(+high, "milliseconds")} and over`,
      ),
    ],
  );
}

/** A table column that draws each ratio and its interval on one scale, over the band of the threshold. */
function ratioColumn(rows, threshold, [field, low, high] = ["ratio", "low", "high"]) {
  const width = 240;
  const [least, most] = extent(rows.filter((row) => row[field] > 0).map((row) => Math.log(row[field])));
  const reach = Math.max(-least * 1.3, most * 1.3, Math.log1p(threshold) * 3, 0.05);
  const x = (ratio) => width / 2 + (width / 2 - 4) * Math.max(-1, Math.min(1, Math.log(ratio) / reach));
  const label = (sign, anchor) =>
    svg(
      "text",
      { x: x(Math.exp(sign * reach)), y: 11, "text-anchor": anchor },
      `${+Math.exp(sign * reach).toFixed(2)}×`,
    );
  const band = x(1 + threshold) - x(1);
  const interval = (row) =>
    svg(
      "svg",
      { width, height: 20, class: row.verdict },
      svg("rect", { x: x(1) - band, width: 2 * band, height: 20, fill: "var(--band)" }),
      svg("path", { d: `M${x(1)} 0v20`, stroke: "var(--dim)", opacity: 0.5 }),
      svg("path", {
        d: `M${x(row[low] ?? 0)} 10H${x(row[high] ?? Infinity)}`,
        stroke: "currentColor",
        "stroke-width": 2,
      }),
      svg("circle", { cx: x(row[field]), cy: 10, r: 3.5, fill: "currentColor" }),
    );
  return {
    field,
    title: svg("svg", { width, height: 14 }, label(-1, "start"), label(0, "middle"), label(1, "end")),
    draw: (row) => (isWrong(row) ? html("b", { class: "badge" }, "MISMATCH") : row[field] > 0 && interval(row)),
  };
}

/** A flat line for each ceiling of compute. Bandwidth depends on a case's size, so its extremes are drawn. */
function roofline(rows) {
  const placed = rows.filter(
    (row) => !isWrong(row) && row.flops_per_second > 0 && row.bytes_per_second > 0 && row.peak_bytes_per_second > 0,
  );
  if (!placed.length) return null;
  const intensity = (row) => row.flops_per_second / row.bytes_per_second;
  const flats = thinned([...new Set(placed.map((row) => row.peak_flops_per_second).filter(Boolean))], 6);
  const slopes = [...new Set(extent(placed.map((row) => row.peak_bytes_per_second)))];
  const steepest = slopes.at(-1);
  const [least, most] = extent([...placed.map(intensity), ...flats.map((flops) => flops / steepest)]);
  const [from, to] = [least / 2, most * 2];
  const top = flats.length ? Math.max(...flats) : steepest * to;
  const heights = extent([...placed.map((row) => row.flops_per_second), ...flats, top, slopes[0] * from]);

  const operators = [...groupBy(placed, (row) => row.op_name)];
  const series =
    operators.length <= 8
      ? operators
      : [...operators.slice(0, 7), ["others", operators.slice(7).flatMap(([, members]) => members)]];
  const figure = chart(
    {
      caption: "FLOP/s",
      xLabel: "FLOP per byte",
      names: series.map(([name]) => name),
      width: 1200,
      height: 280,
      across: logScale([from, to], FORMATS.plain, 1),
      up: logScale(heights, (value) => FORMATS.flops_per_second(value, true), 1.8),
    },
    (x, y) => [
      flats.map((flops) => [
        svg("path", { class: "roof", d: `M${x(flops / steepest)} ${y(flops)}H${x(to)}` }),
        svg(
          "text",
          { x: x(to) - 4, y: y(flops) - 4, "text-anchor": "end" },
          shown(flops, "flops_per_second"),
        ),
      ]),
      slopes.map((bytes) => {
        const end = Math.min(to, top / bytes);
        const [x0, y0, x1, y1] = [x(from), y(bytes * from), x(end), y(bytes * end)];
        const turn = `translate(${x0} ${y0}) rotate(${(Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI})`;
        return [
          svg("path", { class: "roof", d: `M${x0} ${y0}L${x1} ${y1}` }),
          svg("text", { x: 6, y: bytes === steepest ? -4 : 12, transform: turn }, shown(bytes, "bytes_per_second")),
        ];
      }),
      series.map(([, members], index) =>
        svg(
          "g",
          {},
          thinned(members, 500).map((row) =>
            dot(
              x(intensity(row)),
              y(row.flops_per_second),
              colour(index),
              `${caseName(row)}\n${shown(row.roofline, "fraction")} of its limit`,
            ),
          ),
        ),
      ),
    ],
  );
  const partial = series.some(([, members]) => members.length > 500);
  return html(
    "div",
    { class: "card" },
    figure,
    legend(series.map(([name]) => name)),
    partial && html("div", { class: "dim" }, "At most 500 cases of each colour are drawn."),
  );
}
