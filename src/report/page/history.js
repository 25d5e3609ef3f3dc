// The page of `opbench trend`: each case's medians run by run, with the levels that were fitted to them.

const runName = (run) => run.tags || run.file;

const verdictOf = (step) => (step.ratio > 1 ? "slower" : "faster");

const percentOf = (step) => `${step.ratio > 1 ? "+" : ""}${(100 * (step.ratio - 1)).toFixed(1)}%`;

/** Runs are evenly spaced, and named by their first tag's value, or else by their day. */
function runScale(runs) {
  const label = (run) => (run.tags ? run.tags.split(" ")[0].replace(/^[^=]*=/, "") : run.start).slice(0, 10);
  return {
    at: (place) => (place + 1) / (runs.length + 1),
    ticks: thinned([...runs.keys()], 6).map((place) => [place, label(runs[place])]),
  };
}

/** A history spans a few percent, where a log scale would have no tick. */
function narrowScale([low, high]) {
  const margin = Math.max(high - low, high / 50) / 8;
  [low, high] = [low - margin, high + margin];
  if (high > 4 * low) return logScale([low + margin, high], (value) => FORMATS.milliseconds(value, true));
  const step = roundStep(high - low, 4);
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++)
    ticks.push([count * step, FORMATS.milliseconds(count * step, true)]);
  return { at: (value) => (value - low) / (high - low), ticks };
}

function historyCard(row, track, { runs, shared }) {
  const points = track.points.split(",").map((point) => point.split(" ").map(Number));
  const up = narrowScale(extent(points.map(([, median]) => median)));
  const marks = (x, y) => {
    const rule = (step, attributes, what) =>
      svg(
        "path",
        { d: `M${x(step.run - 0.5)} ${y(0)}V${y(Infinity)}`, "stroke-width": 2, ...attributes },
        svg("title", {}, `${what}: ${percentOf(step)} from ${runName(runs[step.run])}`),
      );
    const levels = points.map(
      ([run, , level], index) => `${index ? `H${x(run - 0.5)}V` : `M${x(run - 0.5)} `}${y(level)}`,
    );
    return [
      shared.map((step) => rule(step, { stroke: "var(--dim)", "stroke-dasharray": "3 4" }, "All cases")),
      track.steps.map((step) => rule(step, { stroke: `var(--${verdictOf(step)})` }, "This case")),
      svg("path", { d: `${levels.join("")}H${x(points.at(-1)[0] + 0.5)}`, fill: "none", stroke: "var(--ink)" }),
      points.map(([run, median]) => {
        const { file, start, tags } = runs[run];
        return dot(x(run), y(median), colour(0), `${shown(median, "milliseconds")}\n${file}\n${start}\n${tags}`);
      }),
    ];
  };
  const name = [row.op_name, row.variant && `(${row.variant})`, row.brief, row.settings, row.pass];
  return html(
    "div",
    { class: "card" },
    html("h3", {}, name.filter(Boolean).join(" ")),
    chart({ caption: "median", xLabel: "run", width: 600, height: 200, across: runScale(runs), up }, marks),
    track.steps.map((step) =>
      html("div", { class: verdictOf(step) }, `${percentOf(step)} from ${runName(runs[step.run])}`),
    ),
  );
}

/** The page's rows are its tracks, in order. */
function historySections(rows, { history }, allRows) {
  const tracks = new Map(allRows.map((row, place) => [row, history.tracks[place]]));
  const cards = (members) => {
    if (!members.length) return null;
    const grid = html("div", { class: "cards" });
    const add = (batch) => grid.append(...batch.map((row) => historyCard(row, tracks.get(row), history)));
    return [grid, inBatches(members, 24, add)];
  };
  const changed = (row) => tracks.get(row).steps.length > 0;
  const shifts = history.shared.map((step) =>
    html("div", { class: verdictOf(step) }, `${percentOf(step)} from ${runName(history.runs[step.run])}`),
  );
  return [
    section("Shifts that all cases share", "Dashed in the charts", shifts.length > 0 && html("div", { class: "card" }, shifts)),
    section("Cases with steps of their own", "Point at a run for its file and tags", cards(rows.filter(changed))),
    section("Other cases", "", cards(rows.filter((row) => !changed(row)))),
  ];
}
