// Where a model's time goes: its recorded step by cause, and its cases weighted by their counts.

/** A card of bars, largest first. An item is { name, ms, muted }, and those beyond `most` share one bar. */
function shareCard(title, items, most) {
  const total = (some) => some.reduce((sum, { ms }) => sum + ms, 0);
  const sorted = [...items].sort((a, b) => b.ms - a.ms);
  const rest = sorted.length > most ? sorted.splice(most - 1) : [];
  if (rest.length) sorted.push({ name: `${rest.length} others`, ms: total(rest), muted: true });
  const whole = total(items);
  const bar = ({ name, ms, muted }) => {
    const share = ms / (whole || 1);
    return [
      html("span", { class: "label", title: name }, name),
      html("span", {}, html("i", { style: `width:${100 * share}%;background:${colour(muted ? 7 : 0)}` })),
      html("span", { class: "number" }, shown(ms, "milliseconds")),
      html("span", { class: "number dim" }, shown(share, "fraction")),
    ];
  };
  return html(
    "div",
    { class: "card" },
    html("h3", {}, `${title}: ${shown(whole, "milliseconds")}`),
    html("div", { class: "shares" }, sorted.map(bar)),
  );
}

const stepCard = ({ file, step }) =>
  shareCard(
    `The ${step.steps > 1 ? `${step.steps} recorded steps` : "recorded step"}${file && ` of ${file}`}` +
      (step.gpu_time ? ", on the GPU" : step.slowed ? ", which the recording slowed" : ""),
    [
      { name: "covered by these cases", ms: step.covered_us / 1000 },
      ...step.uncovered.map(({ cause, us }) => ({ name: `not covered: ${cause}`, ms: us / 1000, muted: true })),
    ],
    Infinity,
  );

/** Every case of a model has a count. */
const isModel = (rows) => rows.every((row) => row.count != null);

function shareCards(rows, steps) {
  const most = 10;
  const fileCount = new Set(rows.map((row) => row.file)).size;
  const inFile = (row) => (fileCount > 1 ? ` in ${row.file}` : "");
  const placed = rows
    .filter((row) => row.total_ms != null)
    .flatMap((row) =>
      (row.alternatives?.split("\n") ?? [""]).map((name) => ({ ...row, where: inFile(row) + (name && ` with ${name}`) })),
    );
  const cards = [...groupBy(placed, (row) => row.where)].map(([where, timed]) => {
    const operators = [...groupBy(timed, (row) => row.op_name)].map(([name, cases]) => ({
      name,
      ms: cases.reduce((sum, row) => sum + row.total_ms, 0),
    }));
    const cases = timed.map((row) => {
      const pass = row.pass === "backward" ? " backward" : "";
      return { name: `${row.count ?? 1} × ${row.op_name}${pass} ${row.brief}`, ms: row.total_ms };
    });
    return [shareCard(`By operator${where}`, operators, most), shareCard(`By case${where}`, cases, most)];
  });
  return html("div", { class: "cards" }, cards, steps.map(stepCard));
}
