// Time and throughput along each axis of a sweep. An axis is { name, of: row => value }.

const NUMBER = /(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?/g;

const withoutNumbers = (row) => row.arguments.replace(NUMBER, "");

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

const baselineOp = (row) => row.baseline_op ?? row.op_name;

/** The sets of rows that share an operator and axes along which they differ. A setting is an axis too. */
function sweeps(rows, columns) {
  const fieldsOf = (prefix) => columns.map(({ field }) => field).filter((field) => field.startsWith(prefix));
  const [fields, settings] = [fieldsOf("axis."), fieldsOf("settings.")];
  const named = (row) => fields.filter((field) => row[field] != null);
  // A model's calls have counts. Their sizes are its layers', and were not swept, so they make no axis.
  const form = (row) => named(row).join() || (row.count == null ? withoutNumbers(row) : row.arguments);
  // Variants need the colours, so each of their passes has a card.
  const family = (row) => [baselineOp(row), form(row), row.variant && row.pass].join();
  const axisOf = (field) => ({ name: field.slice(field.indexOf(".") + 1), of: (row) => row[field] });
  const drawable = rows.filter((row) => row.median_ms > 0 || (row.variant && isBroken(row)));
  return [...groupBy(drawable, family).values()]
    .filter((members) => members.some((row) => row.median_ms > 0))
    .map((members) => {
      const own = named(members[0]).length ? { axes: named(members[0]).map(axisOf) } : inferredAxes(members);
      const ofOneVariant = members.filter((row) => row.variant === members[0].variant);
      // An axis that only gives a setting its value orders the rows just as that setting does.
      const order = (axis) => {
        const values = ofOneVariant.map(axis.of);
        const places = new Map([...new Set(values)].map((value, place) => [value, place]));
        return values.map((value) => places.get(value)).join();
      };
      const varies = (axis) => ofOneVariant.some((row) => axis.of(row) !== axis.of(ofOneVariant[0]));
      const taken = new Set(own.axes.map(order));
      const further = settings.map(axisOf).filter((axis) => !taken.has(order(axis)));
      return { ...own, rows: members, axes: [...own.axes, ...further].filter(varies) };
    })
    .filter((sweep) => sweep.axes.length);
}

/** The fields that hold the ends of a field's interval. */
const INTERVALS = { median_ms: ["low_ms", "high_ms"], speedup: ["speedup_low", "speedup_high"] };

/** `series` are pairs of a name and its rows. A broken row is a cross at the foot, and a gap in its line. */
function linePlot(series, axis, caption, field, unit, width = 310) {
  const all = series.flatMap(([, members]) => members);
  const hasValue = (row) => row[field] > 0 && !isBroken(row);
  const rows = all.filter(hasValue);
  if (!rows.length) return null;
  const across = sweepScale(all.map(axis.of));
  const [least, most] = extent(rows.map((row) => row[field]));
  const label = (value) => FORMATS[unit](value, true);
  const ranges = field === "median_ms" && most / least > 10;
  const up =
    field === "speedup" ? ratioScale(rows) : ranges ? logScale([least, most], label) : zeroBasedScale(most, label);
  const [low, high] = INTERVALS[field] ?? [];
  const names = series.length > 1 ? series.map(([name]) => name) : [];
  const broken = series.filter(([, members]) => members.some(isBroken));
  return chart({ caption, across, up, xLabel: axis.name, width, height: 200, names }, (x, y) =>
    series.map((each, index) => {
      const points = each[1].map((row) => [x(axis.of(row)), row]).sort((a, b) => a[0] - b[0]);
      const stroke = colour(index);
      const steps = points.map(([at, row], place) => {
        const joins = place > 0 && hasValue(points[place - 1][1]);
        return hasValue(row) ? `${joins ? "L" : "M"}${at} ${y(row[field])}` : "";
      });
      // An end that lies beyond the chart gets no cap.
      const cap = (value) => (up.at(value) >= 0 && up.at(value) <= 1 ? "m-3 0h6m-3 0" : "");
      const bar = (at, row) => `M${at} ${y(row[low])}${cap(row[low])}V${y(row[high])}${cap(row[high])}`;
      const foot = y(0) - 8 - 14 * broken.indexOf(each);
      const dots = points.length > 60 && across.numeric ? [] : points.filter(([, row]) => hasValue(row));
      return svg(
        "g",
        {},
        across.numeric && svg("path", { fill: "none", stroke, "stroke-width": 1.6, d: steps.join("") }),
        dots.map(([at, row]) => [
          row[low] > 0 && svg("path", { stroke, d: bar(at, row) }),
          dot(at, y(row[field]), stroke, `${caseName(row)}\n${shown(row[field], unit)}`),
        ]),
        points.filter(([, row]) => isBroken(row)).map(([at, row]) => cross(at, foot, stroke, row)),
      );
    }),
  );
}

function plotsOf(series, axis) {
  const rows = series.flatMap(([, members]) => members);
  // Under a few operations a byte, memory sets the pace.
  const computes = rows.some((row) => row.flops_per_second > 4 * row.bytes_per_second);
  const rate = computes ? "flops_per_second" : "bytes_per_second";
  const flawOf = (members) => (members.some(isWrong) ? " (✕ MISMATCH)" : members.some(isBroken) ? " (✕ failed)" : "");
  const named = series.map(([name, members]) => [`${name}${flawOf(members)}`, members]);
  const onlyTimes = !rows.some((row) => row[rate] > 0 || row.speedup > 0);
  return [
    html(
      "div",
      { class: "plots" },
      linePlot(named, axis, "Speedup", "speedup", "ratio"),
      linePlot(named, axis, "Median time", "median_ms", "milliseconds", onlyTimes ? 620 : undefined),
      linePlot(named, axis, computes ? "FLOP/s" : "Bytes/s", rate, rate),
    ),
    (named.length > 1 || rows.some(isBroken)) && legend(named.map(([name]) => name)),
  ];
}

/** A line for each combination of everything but `axis`. With variants, it has plots of its own, and they the lines. */
function plotsAlong(sweep, axis, variants) {
  const varies = (of) => sweep.rows.some((row) => of(row) !== of(sweep.rows[0]));
  const byVariant = varies((row) => row.variant);
  const labels = [
    ...sweep.axes.filter((other) => other !== axis).map((other) => (row) => `${other.name}=${other.of(row)}`),
    ...[(row) => row.pass, (row) => row.file, (row) => (byVariant ? "" : row.metric)].filter(varies),
  ];
  const lines = [...groupBy(sweep.rows, (row) => labels.map((label) => label(row)).join(" "))];
  // Cases that agree on every axis, as two entries with the same axes do, get a line each. The form of
  // their arguments then tells which of them belong together.
  const apart = lines.flatMap(([name, members]) => {
    const seen = new Map();
    const place = (row) => `${axis.of(row)} ${row.variant}`;
    const agree = new Set(members.map(place)).size < members.length;
    const turn = (key) => seen.set(key, (seen.get(key) ?? 0) + 1).get(key);
    const form = (row) => (agree && typeof axis.of(row) === "number" ? withoutNumbers(row) : "");
    const copies = [...groupBy(members, (row) => form(row) + turn(form(row) + place(row))).values()];
    return copies.map((copy) => [copies.length > 1 ? `${name} from ${copy[0].id}` : name, copy]);
  });
  const names = variants ?? [...new Set(sweep.rows.map((row) => row.variant))];
  const ofVariants = ([name, members]) => [
    name && html("h4", {}, name),
    plotsOf(
      names.map((variant) => [variant, members.filter((row) => row.variant === variant)]),
      axis,
    ),
  ];
  const plots = html("div", {});
  const add = (some) =>
    filled(plots, {}, byVariant ? some.map((each) => html("div", { class: "facet" }, ofVariants(each))) : plotsOf(some, axis));
  // There are eight colours.
  return [plots, inBatches(apart, byVariant ? 4 : 8, add)];
}

function sweepCard(sweep, variants) {
  const body = html("div", {});
  const choose = (axis) => {
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", sweep.axes[index] === axis));
    body.replaceChildren(html("div", {}, plotsAlong(sweep, axis, variants)));
  };
  const tabs = sweep.axes.map((axis) => html("button", { click: () => choose(axis) }, axis.name));
  const length = (axis) => new Set(sweep.rows.map(axis.of)).size;
  choose(sweep.axes.reduce((best, axis) => (length(axis) > length(best) ? axis : best)));
  const [first] = sweep.rows;
  const detail = [sweep.pattern, first.variant && first.pass].filter(Boolean).join(" ");
  return html(
    "div",
    { class: first.variant ? "card wide" : "card" },
    html(
      "div",
      { class: "line" },
      html("h3", {}, baselineOp(first), " ", html("span", { class: "dim" }, detail)),
      tabs.length > 1 && html("div", { class: "line tabs" }, html("span", { class: "dim" }, "along"), tabs),
    ),
    body,
  );
}

/** `variants` are the names of all, where each is to have the same colour in every card. */
function sweepCards(found, variants) {
  if (!found.length) return null;
  const cards = html("div", { class: "cards" });
  return [cards, inBatches(found, 6, (batch) => cards.append(...batch.map((sweep) => sweepCard(sweep, variants))))];
}
