// The page's sections. `show` is called once, with what page.cpp wrote.

const COLOURED = ["verdict", "status", "check"];

function details(row, columns) {
  const listed = columns.filter(({ field }) => row[field] != null && field !== "histogram");
  return html(
    "div",
    { class: "line" },
    html(
      "dl",
      {},
      listed.map(({ field, unit }) => [
        html("dt", { class: "dim" }, field),
        html("dd", {}, shown(row[field], unit)),
      ]),
    ),
    histogram(row, 420, 140, true),
  );
}

/** Lets a long dotted name wrap after its dots. */
const breakable = (text) => text.split(/(?<=[a-z]\.)(?=[a-z_])/i).map((part, index) => [index > 0 && html("wbr", {}), part]);

/** A table that is too wide gives up room in these steps. A row's details still have every field. */
function fitSheets() {
  const steps = ["without-details", "tight", "without-extras"];
  for (const each of document.querySelectorAll(".sheet")) {
    each.classList.remove(...steps);
    for (const step of steps) if (each.scrollWidth > each.clientWidth) each.classList.add(step);
  }
}

/** A table that sorts by the heading clicked and opens the row clicked. A column may `draw` its own cells. */
function sheet(rows, columns, allColumns) {
  const numeric = columns.map(
    ({ field, draw }) => !draw && rows.some((row) => typeof row[field] === "number"),
  );
  const cell = (row, { field, unit, draw, role = "" }, index) => {
    if (draw) return html("td", {}, draw(row));
    const text = field === "arguments" ? row.brief : shown(row[field], unit);
    if (!numeric[index] && text.length > 24) return html("td", { class: "words" }, breakable(text));
    const style = numeric[index] ? "number" : COLOURED.includes(field) ? text : "";
    return html("td", { class: `${style} ${role}`.trim() }, text);
  };
  const line = (row) => {
    let opened = null;
    const toggle = () => {
      opened ??= html(
        "tr",
        { class: "details" },
        html("td", { colspan: columns.length }, details(row, allColumns)),
      );
      if (opened.isConnected) opened.remove();
      else element.after(opened);
    };
    const element = html(
      "tr",
      { click: toggle, class: isWrong(row) ? "wrong" : "" },
      columns.map((column, index) => cell(row, column, index)),
    );
    return element;
  };

  const [body, foot] = [html("tbody", {}), html("div", {})];
  const fill = (ordered) => {
    body.replaceChildren();
    const add = (batch) => {
      body.append(...batch.map(line));
      fitSheets();
    };
    foot.replaceChildren(inBatches(ordered, 100, add));
  };
  let descending = null;
  const collator = new Intl.Collator("en", { numeric: true });
  const sortBy = (field) => {
    descending = descending === field ? null : field;
    const order = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
    fill(
      [...rows].sort(({ [field]: a }, { [field]: b }) =>
        a == null || b == null ? (a == null) - (b == null) : order(a, b),
      ),
    );
  };
  fill(rows);
  const headings = columns.map(({ field, title, role = "" }, index) =>
    html("th", { class: numeric[index] ? `number ${role}` : role, click: () => sortBy(field) }, title),
  );
  return [
    html(
      "div",
      { class: "card sheet" },
      html("table", {}, html("thead", {}, html("tr", {}, headings)), body),
    ),
    foot,
  ];
}

const section = (title, hint, content) =>
  content && html("section", {}, html("h2", {}, title, html("span", { class: "dim" }, hint)), content);

/** Plain columns of those fields that some row has. */
const pick = (rows, ...fields) =>
  fields
    .filter((field) => rows.some((row) => row[field] != null))
    .map((field) => ({ field, title: field.replace("_name", ""), unit: "plain" }));

const NAMING = ["op_name", "id", "arguments", "variant"];

/** This comes first on any page, so that nobody reads a speed before seeing it. */
function wrongResults(rows, columns) {
  const ofCases = groupBy(rows.filter(isWrong), (row) => [row.file, row.key, row.variant].join());
  const wrong = [...ofCases.values()].map(([first]) => first);
  const listed = pick(wrong, ...NAMING, "check", "note", "mismatch");
  const hint = "Their times are not compared. Click a row for the command that reproduces it";
  return section("Wrong results", hint, wrong.length > 0 && sheet(wrong, listed, columns));
}

function failures(rows, columns, reason) {
  const failed = rows.filter(hasFailed);
  return section("Failures", "", failed.length > 0 && sheet(failed, pick(failed, ...NAMING, "pass", "status", reason), columns));
}

function resultSections(rows, { columns, steps }) {
  const measured = rows.filter((row) => (row.status ?? "ok") === "ok");
  const costliestFirst = isModel(rows) ? [...measured].sort((a, b) => b.total_ms - a.total_ms) : measured;
  const listed = columns.filter(({ field, title }) => title && field !== "status" && field !== "warning");
  listed.splice(listed.findIndex(({ field }) => field === "median_ms") + 1, 0, {
    field: "iqr_ms",
    title: "samples",
    draw: (row) => histogram(row, 96, 20),
  });
  if (measured.some((row) => row.warning)) {
    const mark = (row) => row.warning && html("b", { class: "warned", title: row.warnings }, "!");
    listed.push({ field: "warning", title: "", draw: mark });
  }
  return [
    wrongResults(rows, columns),
    section("Where the time goes", "Each case's median times its count", isModel(rows) && shareCards(rows, steps)),
    failures(rows, columns, "error"),
    section("Along each axis", "", sweepCards(sweeps(measured, columns))),
    section("Roofline", "Lines are the measured ceilings", roofline(measured)),
    section(
      "Cases",
      "Click a heading to sort, or a row for all its fields",
      measured.length > 0 && sheet(costliestFirst, listed, columns),
    ),
  ];
}

const bandHint = (threshold) => `The band is the threshold of ${+(100 * threshold).toPrecision(6)}%`;

function comparisonSections(rows, page) {
  if (page.standings.length) return variantSections(rows, page);
  const { columns, threshold } = page;
  const listed = columns.filter(({ title }) => title);
  listed.splice(
    listed.findIndex(({ field }) => field === "verdict"),
    0,
    ratioColumn(rows, threshold),
  );
  const hint = `B's time over A's, with its interval. ${bandHint(threshold)}`;
  return [wrongResults(rows, columns), section("Ratios", hint, sheet(rows, listed, columns))];
}

function show(page) {
  const rows = page.rows.map((cells, place) => {
    const row = Object.fromEntries(page.sparse[place] ?? []);
    cells.forEach((cell, index) => (row[page.columns[index].field] = cell));
    row.brief = page.brief[place];
    return row;
  });
  const axes = page.columns.filter(({ field }) => /^(axis|settings)\./.test(field));
  const words = (row) =>
    `${caseName(row)} ${row.id} ${row.status ?? ""} ${row.verdict ?? ""} ${row.check ?? ""} ${row.file ?? ""}`.toLowerCase();
  const hasWord = (row, word) =>
    words(row).includes(word) ||
    axes.some(({ field }) => `${field.slice(field.indexOf(".") + 1)}=${row[field]}`.toLowerCase() === word);
  const draw = (filter) => {
    const wanted = filter.toLowerCase().split(" ").filter(Boolean);
    const chosen = rows.filter((row) => wanted.every((word) => hasWord(row, word)));
    const sections = page.history ? historySections : page.threshold == null ? resultSections : comparisonSections;
    document
      .querySelector("main")
      .replaceChildren(
        html("div", {}, chosen.length ? sections(chosen, page, rows) : html("p", {}, "No case matches.")),
      );
    fitSheets();
  };

  let typing = null;
  const filter = html("input", {
    type: "search",
    placeholder: "Filter by text or AXIS=value",
    "aria-label": "Filter",
    input: () => {
      clearTimeout(typing);
      typing = setTimeout(() => draw(filter.value), 150);
    },
  });
  document.title = `${page.title} · opbench`;
  filled(document.querySelector("header"), {}, [
    html("h1", {}, page.title),
    html(
      "div",
      { class: "line facts" },
      page.facts.map(([name, value]) => html("span", {}, html("span", { class: "dim" }, name), " ", value)),
    ),
    html(
      "div",
      { class: "line tiles" },
      page.totals.map(([name, value]) =>
        html(
          "div",
          { class: "tile" },
          html("b", { class: value !== "0" && /^\w+$/.test(name) ? name : "" }, value),
          html("span", { class: "dim" }, name),
        ),
      ),
      filter,
    ),
    page.notes.map((note) => html("p", { class: "note" }, note)),
  ]);
  draw("");
  addEventListener("resize", fitSheets);
}
