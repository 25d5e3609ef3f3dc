#include "report/page/page.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "page_template.h"
#include "report/tables/case_labels.h"
#include "report/tables/cell_text.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

template <typename Range, typename Spell>
std::string json_array(const Range& items, Spell spell) {
  std::string array = "[";
  for (const auto& item : items) array.append(array.size() > 1 ? "," : "").append(spell(item));
  return array + ']';
}

/// Six digits are more than a page shows, and halve its size. Counts stay exact.
std::string short_json(const Cell& cell) {
  const auto* real = std::get_if<double>(&cell);
  return real != nullptr && std::isfinite(*real) && *real != std::floor(*real) ? fmt::format("{:.6g}", *real)
                                                                               : json_value(cell);
}

std::string page_json(const Page& page, const Table& table) {
  const auto step = [](const StepCoverage& each) {
    return to_line({{"file", each.file}, {"step", each.step}});
  };
  const auto fact = [](const auto& pair) {
    return fmt::format("[{},{}]", json_value(pair.first), json_value(pair.second));
  };
  const auto column = [](const Column& each) {
    return fmt::format(R"({{"field":{},"title":{},"unit":"{}","role":"{}"}})", json_value(each.field),
                       json_value(each.title), name_of(each.unit),
                       each.role == Role::detail  ? "detail"
                       : each.role == Role::extra ? "extra"
                                                  : "");
  };
  const auto row = [](const auto& cells) { return '\n' + json_array(cells, short_json); };
  const auto sparse = [&](const auto& cells) { return json_array(cells, fact); };
  return fmt::format(
      R"({{"title":{},"facts":{},"totals":{},"notes":{},"threshold":{},"steps":{},"history":{},"standings":{},"columns":{},"rows":{},"sparse":{},"brief":{}}})",
      json_value(page.title), json_array(page.facts, fact), json_array(page.totals, fact),
      json_array(page.notes, json_value), json_value(cell_of(page.threshold)), json_array(page.steps, step),
      to_line(page.history), to_line(page.standings), json_array(table.columns, column),
      json_array(table.rows, row), json_array(table.sparse, sparse),
      json_array(brief_arguments(table), json_value));
}

}  // namespace

std::string to_html(const Page& page, const Table& table) {
  std::string html = page_template;
  html += R"(<script id="data" type="application/json">)";
  // With no "<" in it, no name can end the element.
  for (const char c : page_json(page, table)) {
    if (c == '<') {
      html += "\\u003c";
    } else {
      html += c;
    }
  }
  html +=
      "</script>\n<script>show(JSON.parse(document.getElementById(\"data\").textContent));</script>\n</"
      "html>\n";
  return html;
}

os::Output open_page(const std::filesystem::path& path) {
  os::Output output(path, {"a page", "<!doctype html"});
  const std::set<std::string> other_formats{".png", ".jpg", ".jpeg", ".gif", ".svg",
                                            ".pdf", ".csv", ".json", ".md",  ".xlsx"};
  if (const auto ending = text::lower(path.extension().string()); other_formats.contains(ending))
    throw InputError(fmt::format("--html writes a web page, not a {} file. End its name in .html", ending));
  return output;
}

void save_page(const std::filesystem::path& path, const Page& page, const Table& table) {
  os::Output output = open_page(path);
  output.write(to_html(page, table));
  output.commit();
}

}  // namespace opbench::report
