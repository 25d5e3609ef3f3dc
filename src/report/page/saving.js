// Saves a chart as an SVG file that needs nothing of the page.

/** What the page's style sheet and its variables give a mark, which the file must state itself. */
const PAINT = ["fill", "stroke", "opacity", "font-size", "font-family", "font-weight"];

/** The text of that file: the chart under its title, and over a legend of `names`. */
function standalone(drawing, title, names) {
  const { width, height } = drawing.viewBox.baseVal;
  const [head, line, letter] = [22, 16, 6.5];
  let [x, y] = [8, head + height + line];
  const entries = names.map((name, index) => {
    const room = 24 + letter * name.length;
    if (x > 8 && x + room > width) [x, y] = [8, y + line];
    const entry = [dot(x + 4, y - 4, colour(index), name), svg("text", { x: x + 12, y }, name)];
    x += room;
    return entry;
  });
  const size = { width, height: names.length ? y + 8 : head + height };
  const squeezed = letter * title.length > width ? { textLength: width - 16, lengthAdjust: "spacingAndGlyphs" } : {};
  const file = svg(
    "svg",
    { ...size, viewBox: `0 0 ${width} ${size.height}` },
    svg("rect", { ...size, fill: "var(--card)" }),
    svg("text", { x: 8, y: 15, "font-weight": 600, ...squeezed }, title),
    svg("g", { transform: `translate(0 ${head})` }, [...drawing.cloneNode(true).children]),
    entries,
  );
  // Only an element of the page has computed styles.
  document.body.append(file);
  for (const mark of file.querySelectorAll(":not(g, title)")) {
    const style = getComputedStyle(mark);
    for (const name of PAINT) {
      if (mark.tagName === "text" || !name.startsWith("font")) mark.setAttribute(name, style.getPropertyValue(name));
    }
  }
  file.remove();
  return new XMLSerializer().serializeToString(file);
}

function saveButton(drawing, caption, names) {
  const save = () => {
    const text = (box, tag) => drawing.closest(box)?.querySelector(tag)?.textContent ?? "";
    const heading = `${text(".card", "h3")} ${text(".facet", "h4")}`.trim();
    const title = heading ? `${caption}: ${heading}` : caption;
    const href = URL.createObjectURL(new Blob([standalone(drawing, title, names)], { type: "image/svg+xml" }));
    html("a", { href, download: `${title.replace(/\W+/g, "-").slice(0, 80)}.svg` }).click();
  };
  return html("button", { class: "save", title: "Save this chart as an SVG file", click: save }, "SVG");
}
