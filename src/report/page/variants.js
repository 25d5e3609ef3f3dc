// The page of `opbench ab` with variants. Its rows each set one variant against the baseline.

const lineOf = (row) => `${row.key} ${row.pass}`;

/** The rows as a run would have them, which the plots along axes draw: the baseline's, and then its variants'. */
function asTimings(rows) {
  const rates = (row, side) => ({
    flops_per_second: row[`${side}_flops_per_second`],
    bytes_per_second: row[`${side}_bytes_per_second`],
  });
  return [...groupBy(rows, lineOf).values()].flatMap((line) => {
    const timed = line.find((row) => row.speedup > 0) ?? line.find((row) => row.a_ms > 0) ?? line[0];
    const unjudged = { check: null, status: "ok", speedup: 1, speedup_low: null, speedup_high: null };
    return [
      { ...timed, ...unjudged, ...rates(timed, "a"), variant: BASELINE, median_ms: timed.a_ms },
      ...line.map((row) => ({
        ...row,
        ...rates(row, "b"),
        median_ms: row.speedup > 0 ? row.b_ms : null,
        low_ms: row.a_ms * row.low,
        high_ms: row.a_ms * row.high,
      })),
    ];
  });
}

/** Cases that lie along no axis, such as a folder of problems: a band for each, and in it every variant. */
function speedupBands(lines, names) {
  const [labelRoom, step] = [380, 9];
  const speedups = lines.flat().filter((row) => row.speedup > 0);
  const band = 12 + step * (names.length - 1);
  const label = (row) => `${caseName({ ...row, variant: null })} ${row.settings ?? ""}`.trim();
  const shortened = (text) => (text.length > 64 ? `${text.slice(0, 63)}…` : text);
  const up = {
    at: (place) => 1 - (place + 0.5) / lines.length,
    ticks: lines.map(([row], place) => [place, shortened(label(row))]),
  };
  const across = ratioScale(speedups);
  const size = { width: 1200, height: 42 + band * lines.length, left: labelRoom };
  const figure = chart({ caption: "Speedup", xLabel: "speedup", across, up, names, ...size }, (x, y) => [
    svg("path", { stroke: colour(0), d: `M${x(1)} ${y(-1)}V${y(lines.length)}` }),
    lines.map((line, place) =>
      line.map((row) => {
        const index = names.indexOf(row.variant);
        const at = y(place) + step * (index - names.length / 2);
        if (!(row.speedup > 0)) return isBroken(row) && cross(labelRoom + 8, at, colour(index), row, true);
        const d = `M${x(row.speedup_low ?? 0)} ${at}H${x(row.speedup_high ?? Infinity)}`;
        return [
          svg("path", { stroke: colour(index), "stroke-width": 1.6, d }),
          dot(x(row.speedup), at, colour(index), `${caseName(row)}\n${shown(row.speedup, "ratio")}×`),
        ];
      }),
    ),
  ]);
  return html("div", { class: "card" }, figure, legend(names));
}

function standingsCard([headings, ...rows]) {
  const cells = (tag, texts) =>
    html(
      "tr",
      {},
      texts.map((text) => html(tag, {}, text)),
    );
  const body = rows.map((row) => cells("td", row));
  return html("div", { class: "card sheet standings" }, html("table", {}, cells("th", headings), body));
}

function variantSections(rows, { columns, threshold, standings }) {
  const names = standings[0].slice(1);
  const found = sweeps(asTimings(rows), columns);
  const plotted = new Set(found.flatMap((sweep) => sweep.rows.map(lineOf)));
  const others = [...groupBy(rows, lineOf)].filter(([line]) => !plotted.has(line)).map(([, line]) => line);
  const bands = html("div", {});
  const wanted = ["op_name", "arguments", "settings", "pass", "variant", "a_ms", "b_ms", "metric", "check"];
  const titles = { a_ms: BASELINE, b_ms: "time" };
  const listed = wanted
    .map((name) => columns.find(({ field }) => field === name))
    .filter(({ title }) => title)
    .map((column) => ({ ...column, title: titles[column.field] ?? column.title }));
  listed.splice(
    listed.findIndex(({ field }) => field === "variant") + 1,
    0,
    { field: "speedup", title: "speedup", unit: "ratio" },
    ratioColumn(rows, threshold, ["speedup", "speedup_low", "speedup_high"]),
    { field: "verdict", title: "verdict", unit: "plain" },
    { field: "winner", title: "", draw: (row) => row.winner === row.variant && "★" },
  );
  return [
    wrongResults(rows, columns),
    failures(rows, columns, "note"),
    section("Standings", "Of all cases, whatever the filter", standingsCard(standings)),
    section("Along each axis", "Bars are intervals", sweepCards(found, names)),
    section(
      found.length ? "Other cases" : "Speedups",
      "Bars are intervals",
      others.length > 0 && [bands, inBatches(others, 40, (some) => bands.append(speedupBands(some, names)))],
    ),
    section("Cases", `★ is shown to be fastest. ${bandHint(threshold)}`, sheet(rows, listed, columns)),
  ];
}
