#include "report/tables/table.h"

#include <algorithm>
#include <optional>
#include <ostream>

#include "report/tables/cell_text.h"
#include "report/tables/fitted_table.h"
#include "report/tables/terminal.h"
#include "report/tables/wrapping.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

/// A column as people see it: the heading, then one text for each row.
struct TextColumn {
  std::vector<std::string> lines;
  bool right_aligned = false;
  std::size_t width = 0;
};

std::vector<TextColumn> lay_out(const Table& table, Format format) {
  std::vector<TextColumn> columns;
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    if (table.columns[c].title.empty()) continue;
    TextColumn& column = columns.emplace_back();
    column.lines.push_back(readable(table.columns[c].title, Unit::plain));
    for (std::size_t r = 0; r < table.rows.size(); ++r) {
      const Cell& cell = table.cell(r, c);
      column.lines.push_back(readable(cell, table.columns[c].unit));
      column.right_aligned |=
          std::holds_alternative<double>(cell) || std::holds_alternative<std::int64_t>(cell);
    }
    // One very long name must not push every other row's numbers off the screen.
    constexpr std::size_t widest_padding = 100;
    column.width = 2;
    for (std::string& line : column.lines) {
      if (format == Format::markdown) line = markdown_escaped(line);
      column.width = std::max(column.width, std::min(display_width(line), widest_padding));
    }
  }
  return columns;
}

void write_line(std::ostream& out, const std::vector<TextColumn>& columns, std::size_t index, Format format) {
  std::string line = format == Format::markdown ? "| " : "";
  for (const TextColumn& column : columns) {
    const std::string& text = column.lines[index];
    const std::string padding(column.width - std::min(column.width, display_width(text)), ' ');
    line += column.right_aligned ? padding + text : text + padding;
    line += format == Format::markdown ? " | " : "  ";
  }
  line.erase(line.find_last_not_of(' ') + 1);
  out << line << '\n';
}

void write_aligned(std::ostream& out, const Table& table, Format format, bool headed = true) {
  const std::vector<TextColumn> columns = lay_out(table, format);
  if (headed) write_line(out, columns, 0, format);
  if (headed && format == Format::markdown) {
    for (const TextColumn& column : columns) {
      out << "| " << std::string(column.width - 1, '-') << (column.right_aligned ? ": " : "- ");
    }
    out << "|\n";
  }
  for (std::size_t row = 1; row <= table.rows.size(); ++row) write_line(out, columns, row, format);
}

std::optional<Terminal> terminal_for(const std::ostream& out, Format format) {
  return format == Format::table ? terminal_behind(out) : std::nullopt;
}

void write_csv(std::ostream& out, const Table& table, bool headed = true) {
  const auto write_fields = [&](const auto& cell_at) {
    std::string line;
    for (std::size_t c = 0; c < table.columns.size(); ++c) line += (c > 0 ? "," : "") + csv_field(cell_at(c));
    out << line << '\n';
  };
  if (headed) write_fields([&](std::size_t c) { return table.columns[c].field; });
  for (std::size_t r = 0; r < table.rows.size(); ++r)
    write_fields([&](std::size_t c) -> const Cell& { return table.cell(r, c); });
}

std::string json_object(const Table& table, std::size_t row) {
  std::string object = "{";
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    if (c > 0) object += ", ";
    object.append(json_value(table.columns[c].field)).append(": ").append(json_value(table.cell(row, c)));
  }
  return object + '}';
}

void write_json(std::ostream& out, const Table& table, bool first, bool last) {
  if (first) out << '[';
  const char* before = first ? "\n" : ",\n";
  for (std::size_t r = 0; r < table.rows.size(); ++r) {
    out << before << json_object(table, r);
    before = ",\n";
  }
  if (last) out << (first && table.rows.empty() ? "]\n" : "\n]\n");
}

void write_page(std::ostream& out, const Table& page, Format format, bool first, bool last) {
  if (format == Format::csv) {
    write_csv(out, page, first);
  } else if (format == Format::json) {
    write_json(out, page, first, last);
  } else if (const auto terminal = terminal_for(out, format)) {
    write_fitted(out, page, *terminal);
  } else {
    write_aligned(out, page, format, first);
  }
}

}  // namespace

const Cell& Table::cell(std::size_t row, std::size_t column) const {
  static const Cell empty;
  if (column < rows.at(row).size()) return rows[row][column];
  const auto found = sparse.at(row).find(columns[column].field);
  return found == sparse[row].end() ? empty : found->second;
}

std::string Table::verdict(std::size_t row, std::size_t column) const {
  const auto found = verdicts.find({row, column});
  return found == verdicts.end() ? exact_text(cell(row, column)) : found->second;
}

void write(std::ostream& out, const Table& table, Format format) {
  write_page(out, table, format, true, true);
}

void write_streamed(std::ostream& out, const std::vector<Column>& columns,
                    const std::function<std::vector<Cell>()>& next_row, Format format) {
  constexpr std::size_t page_rows = 10'000;
  auto row = next_row();
  for (bool first = true; first || !row.empty(); first = false) {
    Table page{columns};
    for (; !row.empty() && page.rows.size() < page_rows; row = next_row())
      page.rows.push_back(std::move(row));
    write_page(out, page, format, first, row.empty());
  }
}

void write_footnotes(std::ostream& out, const std::vector<std::string>& lines, Format format) {
  if (lines.empty() || format == Format::csv || format == Format::json) return;
  out << '\n';
  const auto terminal = terminal_for(out, format);
  for (const std::string& line : lines) {
    std::string text = readable(line, Unit::plain);
    if (format == Format::markdown) text = "- " + markdown_escaped(text);
    out << (terminal ? text::join(wrapped_sentence(text, terminal->width), "\n") : text) << '\n';
  }
}

void write_record(std::ostream& out, const Table& table, Format format) {
  if (format == Format::csv) return write_csv(out, table);
  if (format == Format::json) {
    out << json_object(table, 0) << '\n';
    return;
  }
  Table fields{.columns = {{"field", "field"}, {"value", "value"}}};
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const Column& column = table.columns[c];
    if (!column.title.empty())
      fields.rows.push_back({column.title, readable(table.rows.at(0).at(c), column.unit)});
  }
  if (format == Format::markdown) return write_aligned(out, fields, format);
  if (const auto terminal = terminal_for(out, format)) return write_fitted(out, fields, *terminal, false);
  const std::vector<TextColumn> columns = lay_out(fields, format);
  for (std::size_t row = 1; row <= fields.rows.size(); ++row) write_line(out, columns, row, format);
}

}  // namespace opbench::report
