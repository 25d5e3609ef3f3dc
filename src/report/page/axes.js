// Time and throughput along each axis of a sweep. An axis is { name, of: row => value }.

const NUMBER = /(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?/g;

/** Where a config names no axes, as with PARAM's ranges, they are the numbers that vary in the arguments. */
function inferredAxes(rows) {
  const numbers = new Map(rows.map((row) => [row, (row.arguments.match(NUMBER) ?? []).map(Number)]));
  const places = numbers
    .get(rows[0])
    .map((_, place) => place)
    .filter((place) => rows.some((row) => numbers.get(row)[place] !== numbers.get(rows[0])[place]));
  // Sizes that move together, as a product's inner ones do, are one axis.
  const linked = [...groupBy(places, (place) => rows.map((row) => numbers.get(row)[place]).join()).values()];
  const letter = (index) => "xyzwuv"[index] ?? `x${index}`;
  let place = -1;
  const pattern = rows[0].arguments.replace(NUMBER, (number) => {
    place++;
    const index = linked.findIndex((members) => members.includes(place));
    return index < 0 ? number : letter(index);
  });
  return {
    pattern,
    axes: linked.map(([first], index) => ({ name: letter(index), of: (row) => numbers.get(row)[first] })),
  };
}

/** The sets of rows that share an operator and axes along which they differ. */
function sweeps(rows, columns) {
  const fields = columns.map((column) => column.field).filter((field) => field.startsWith("axis."));
  const named = (row) => fields.filter((field) => row[field] != null);
  const family = (row) => `${row.op_name} ${named(row).join() || row.arguments.replace(NUMBER, "")}`;
  return [
    ...groupBy(
      rows.filter((row) => row.median_ms > 0),
      family,
    ).values(),
  ]
    .map((members) => {
      if (!named(members[0]).length) return { rows: members, ...inferredAxes(members) };
      const varying = named(members[0]).filter((field) =>
        members.some((row) => row[field] !== members[0][field]),
      );
      return {
        rows: members,
        axes: varying.map((field) => ({ name: field.slice(5), of: (row) => row[field] })),
      };
    })
    .filter((sweep) => sweep.axes.length);
}

function linePlot(series, axis, caption, field, unit) {
  const rows = series.flat().filter((row) => row[field] > 0);
  if (!rows.length) return null;
  const across = sweepScale(series.flat().map(axis.of));
  const [least, most] = extent(rows.map((row) => row[field]));
  const label = (value) => FORMATS[unit](value, true);
  const timed = field === "median_ms";
  const up = timed && most / least > 10 ? logScale([least, most], label) : zeroBasedScale(most, label);
  return chart({ caption, across, up, xLabel: axis.name, width: 310, height: 200 }, (x, y) =>
    series.map((members, index) => {
      const points = members
        .filter((row) => row[field] > 0)
        .map((row) => [x(axis.of(row)), row])
        .sort((a, b) => a[0] - b[0]);
      const stroke = colour(index);
      return svg(
        "g",
        {},
        across.numeric &&
          svg("polyline", {
            fill: "none",
            stroke,
            "stroke-width": 1.6,
            points: points.map(([at, row]) => `${at},${y(row[field])}`).join(" "),
          }),
        (points.length > 60 && across.numeric ? [] : points).map(([at, row]) => [
          timed && row.low_ms > 0 && svg("path", { stroke, d: `M${at} ${y(row.low_ms)}V${y(row.high_ms)}` }),
          dot(at, y(row[field]), stroke, `${caseName(row)}\n${shown(row[field], unit)}`),
        ]),
      );
    }),
  );
}

/** One line for each combination of everything but `axis`. */
function plotsAlong(sweep, axis) {
  const varies = (of) => sweep.rows.some((row) => of(row) !== of(sweep.rows[0]));
  const labels = [
    ...sweep.axes.filter((other) => other !== axis).map((other) => (row) => `${other.name}=${other.of(row)}`),
    ...[(row) => row.pass, (row) => row.file, (row) => row.metric].filter(varies),
  ];
  const lines = [...groupBy(sweep.rows, (row) => labels.map((label) => label(row)).join(" "))];
  // Cases that agree on every axis, as two entries with the same axes do, get a line each.
  const apart = lines.flatMap(([name, members]) => {
    const seen = new Map();
    const turn = (row) => seen.set(axis.of(row), (seen.get(axis.of(row)) ?? 0) + 1).get(axis.of(row));
    const copies = [...groupBy(members, turn).values()];
    return copies.map((copy) => [copies.length > 1 ? `${name} from ${copy[0].id}` : name, copy]);
  });
  const drawn = apart.slice(0, 8);
  const series = drawn.map(([, members]) => members);
  // Under a few operations a byte, memory sets the pace.
  const computes = sweep.rows.some((row) => row.flops_per_second > 4 * row.bytes_per_second);
  const rate = computes ? "flops_per_second" : "bytes_per_second";
  return [
    html(
      "div",
      { class: "plots" },
      linePlot(series, axis, "Median time", "median_ms", "milliseconds"),
      linePlot(series, axis, computes ? "FLOP/s" : "Bytes/s", rate, rate),
    ),
    drawn.length > 1 && legend(drawn.map(([name]) => name)),
    drawn.length < apart.length &&
      html("div", { class: "dim" }, `${drawn.length} of ${apart.length} lines; filter to see others.`),
  ];
}

function sweepCard(sweep) {
  const body = html("div", {});
  const choose = (axis) => {
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", sweep.axes[index] === axis));
    body.replaceChildren(html("div", {}, plotsAlong(sweep, axis)));
  };
  const tabs = sweep.axes.map((axis) => html("button", { click: () => choose(axis) }, axis.name));
  const length = (axis) => new Set(sweep.rows.map(axis.of)).size;
  choose(sweep.axes.reduce((best, axis) => (length(axis) > length(best) ? axis : best)));
  return html(
    "div",
    { class: "card" },
    html(
      "div",
      { class: "line" },
      html("h3", {}, sweep.rows[0].op_name, " ", html("span", { class: "dim" }, sweep.pattern)),
      tabs.length > 1 && html("div", { class: "line tabs" }, html("span", { class: "dim" }, "along"), tabs),
    ),
    body,
  );
}

function sweepCards(rows, columns) {
  const found = sweeps(rows, columns);
  if (!found.length) return null;
  const cards = html("div", { class: "cards" });
  return [cards, inBatches(found, 6, (batch) => cards.append(...batch.map(sweepCard)))];
}
