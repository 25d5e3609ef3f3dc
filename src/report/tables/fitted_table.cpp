#include "report/tables/fitted_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <limits>
#include <ostream>
#include <utility>

#include "report/tables/case_labels.h"
#include "report/tables/cell_text.h"
#include "report/tables/wrapping.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

constexpr std::size_t column_gap = 2, remark_indent = 4;
/// How narrow a column of text may get, before details go, before extras go, and at all.
constexpr std::size_t roomy_text = 56, readable_text = 28, narrowest_text = 14;
/// A remark up to this width is worth more, beside its row, than the details are.
constexpr std::size_t short_remark = 20;

struct ShownColumn {
  std::string field, title;
  Role role;
  bool is_operator;
  bool numeric = false;
  bool names_rows = false;  ///< It stands before the first figure.
  std::vector<std::string> texts;
  std::vector<std::size_t> text_widths;
  std::vector<Style> styles;
  std::size_t width = 0;

  ShownColumn(const Table& table, std::size_t c)
      : field(table.columns[c].field),
        title(readable(table.columns[c].title, Unit::plain)),
        role(table.columns[c].role),
        is_operator(role == Role::name || field == "op_name"),
        width(display_width(title)) {
    for (std::size_t r = 0; r < table.rows.size(); ++r) {
      const Cell& cell = table.cell(r, c);
      numeric |= number_in(cell).has_value();
      texts.push_back(readable(cell, table.columns[c].unit));
      width = std::max(width, text_widths.emplace_back(display_width(texts.back())));
      styles.push_back(role == Role::verdict ? style_of_verdict(table.verdict(r, c))
                       : field == "warning"  ? Style::doubtful
                                             : Style::plain);
    }
  }

  bool wraps() const { return !numeric && !is_operator; }
  std::size_t width_if_text_gets(std::size_t room) const { return wraps() ? std::min(width, room) : width; }

  /// Its text needs no title to be understood.
  bool describes_case() const { return is_operator || field == "arguments" || field == "settings"; }

  /// A single row gives up only the description of its case, which becomes the table's title.
  bool is_shared() const {
    return !numeric && role != Role::verdict &&
           (texts.size() > 1 || (texts.size() == 1 && describes_case())) &&
           std::ranges::count(texts, texts[0]) == std::ssize(texts);
  }

  /// About how many more lines its cells take if it gets one narrower.
  double cost_of_narrowing() const {
    if (!wraps() || width <= narrowest_text) return std::numeric_limits<double>::infinity();
    double lines = 0;
    for (const std::size_t needed : text_widths) {
      if (needed == width) lines += 1;
      if (needed > width) lines += static_cast<double>(needed) / static_cast<double>(width * (width - 1));
    }
    return lines;
  }
};

using ShownColumns = std::vector<ShownColumn>;

std::size_t total_width(const ShownColumns& columns, std::size_t room_for_text = SIZE_MAX) {
  std::size_t total = 0;
  for (const ShownColumn& column : columns) total += column_gap + column.width_if_text_gets(room_for_text);
  return total - std::min(total, column_gap);
}

class FittedTable {
 public:
  FittedTable(const Table& table, const Terminal& terminal, bool headed)
      : terminal_(terminal), rows_(table.rows.size()), headed_(headed) {
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      if (table.columns[c].title.empty()) continue;
      if (table.columns[c].field == "arguments") {
        add_case_labels(table);
        continue;
      }
      ShownColumn column(table, c);
      column.names_rows =
          columns_.empty() || (columns_.back().names_rows && !column.numeric && column.role == Role::plain);
      columns_.push_back(std::move(column));
    }
    if (headed && (rows_ > 1 || !fits(roomy_text))) say_shared_once();
    if (!fits(SIZE_MAX)) move_remarks_wider_than(short_remark);
    if (!fits(SIZE_MAX) && (operators_repeat() || operators_leave_no_room())) make_operators_headings();
    if (!fits(roomy_text)) leave_out(Role::detail);
    if (!fits(readable_text)) move_remarks_wider_than(0);
    if (!fits(readable_text)) leave_out(Role::extra);
    if (!fits(narrowest_text)) make_operators_headings();
  }

  void write(std::ostream& out) const {
    if (!shared_.empty())
      write_sentence(out, (rows_ > 1 ? "All rows: " : "") + text::join(shared_, "; "), Style::plain);
    bool first = true;
    for (ShownColumns& part : parts()) {
      if (!first) out << '\n';
      narrow(part);
      write_part(out, part, std::exchange(first, false));
    }
    for (const ShownColumn& remark : shared_remarks_)
      write_sentence(out, fmt::format("{}, in all rows: {}", remark.title, remark.texts[0]), remark.styles[0],
                     remark_indent);
    if (!left_out_.empty())
      write_sentence(out,
                     fmt::format("No room for: {}.{}", text::join(left_out_, ", "),
                                 terminal_.is_output ? " Pipe to cat for every column." : ""),
                     Style::aside);
  }

 private:
  bool fits(std::size_t room_for_text) const {
    return total_width(columns_, room_for_text) <= terminal_.width;
  }

  /// Takes the columns that pass `test` out of the table, unless that would leave none.
  template <typename Test>
  ShownColumns take(Test test) {
    if (std::ranges::all_of(columns_, test)) return {};
    const auto rest = std::ranges::stable_partition(columns_, std::not_fn(test)).begin();
    ShownColumns taken(std::make_move_iterator(rest), std::make_move_iterator(columns_.end()));
    columns_.erase(rest, columns_.end());
    return taken;
  }

  void add_case_labels(const Table& table) {
    const CaseLabels labels = case_labels(table);
    for (std::size_t c = 0; c < labels.columns.columns.size(); ++c)
      columns_.emplace_back(labels.columns, c).names_rows = true;
    if (!labels.shared.empty()) shared_.push_back(readable(axes_text(labels.shared), Unit::plain));
  }

  void say_shared_once() {
    std::vector<std::string> description;
    for (ShownColumn& column : take([](const ShownColumn& each) { return each.is_shared(); })) {
      if (column.texts[0].empty()) continue;
      if (column.role == Role::remark) {
        shared_remarks_.push_back(std::move(column));
      } else if (column.describes_case()) {
        description.push_back(column.texts[0]);
      } else {
        shared_.push_back(column.title + ": " + column.texts[0]);
      }
    }
    shared_.insert(shared_.begin(), description.begin(), description.end());
  }

  void move_remarks_wider_than(std::size_t width) {
    const auto moves = [&](const ShownColumn& each) {
      return each.role == Role::remark && each.width > width;
    };
    std::ranges::move(take(moves), std::back_inserter(remarks_));
  }

  bool operators_repeat() const {
    return std::ranges::any_of(columns_, [](const ShownColumn& each) {
      std::size_t headings = 1;
      for (std::size_t r = 1; r < each.texts.size(); ++r) headings += each.texts[r] != each.texts[r - 1];
      return each.is_operator && 2 * headings <= each.texts.size();
    });
  }

  /// Whether a long name would not fit even beside the columns that must stay.
  bool operators_leave_no_room() const {
    std::size_t needed = 0;
    bool is_long = false;
    for (const ShownColumn& column : columns_) {
      const bool may_go =
          column.role == Role::detail || column.role == Role::extra || column.role == Role::remark;
      if (!may_go) needed += column.width_if_text_gets(readable_text) + column_gap;
      is_long |= column.is_operator && column.width > readable_text;
    }
    return is_long && needed > terminal_.width + column_gap;
  }

  void make_operators_headings() {
    for (ShownColumn& column : take([](const ShownColumn& each) { return each.is_operator; }))
      headings_ = std::move(column.texts);
  }

  void leave_out(Role role) {
    for (const ShownColumn& column : take([&](const ShownColumn& each) { return each.role == role; }))
      left_out_.push_back(column.title);
  }

  std::vector<ShownColumns> parts() const {
    if (fits(narrowest_text)) return {columns_};
    ShownColumns names;
    for (const ShownColumn& column : columns_) {
      if (!column.names_rows) break;
      names.push_back(column);
    }
    std::vector<ShownColumns> parts{names};
    for (std::size_t c = names.size(); c < columns_.size(); ++c) {
      const std::size_t needed = total_width(parts.back(), narrowest_text) + column_gap +
                                 columns_[c].width_if_text_gets(readable_text);
      if (needed > terminal_.width && parts.back().size() > names.size()) parts.push_back(names);
      parts.back().push_back(columns_[c]);
    }
    return parts;
  }

  void narrow(ShownColumns& columns) const {
    for (ShownColumn& column : columns)
      if (!column.numeric) column.width = std::min(column.width, terminal_.width);
    while (total_width(columns) > terminal_.width) {
      ShownColumn& cheapest = *std::ranges::min_element(columns, {}, &ShownColumn::cost_of_narrowing);
      if (cheapest.width == cheapest.width_if_text_gets(narrowest_text)) return;
      --cheapest.width;
    }
  }

  void write_part(std::ostream& out, const ShownColumns& columns, bool with_remarks) const {
    if (headed_)
      write_row(out, columns, [](const auto& each) { return std::pair(each.title, Style::heading); });
    for (std::size_t r = 0; r < rows_; ++r) {
      if (!headings_.empty() && (r == 0 || headings_[r] != headings_[r - 1])) {
        for (const std::string& line : wrapped(headings_[r], terminal_.width))
          out << styled(terminal_, Style::heading, line) << '\n';
        if (headings_[r].empty()) out << '\n';
      }
      write_row(out, columns, [r](const auto& each) { return std::pair(each.texts[r], each.styles[r]); });
      for (const ShownColumn& remark : remarks_) {
        if (with_remarks && !remark.texts[r].empty())
          write_sentence(out, remark.title + ": " + remark.texts[r], remark.styles[r], remark_indent);
      }
    }
  }

  /// `cell_in` gives a column's text and style.
  template <typename Getter>
  void write_row(std::ostream& out, const ShownColumns& columns, Getter cell_in) const {
    std::vector<std::string> lines(1);
    std::vector<std::size_t> used(1);
    std::size_t left = 0;
    for (const ShownColumn& column : columns) {
      const auto [text, style] = cell_in(column);
      std::size_t line = 0;
      for (const std::string& piece : wrapped(text, column.width)) {
        lines.resize(std::max(lines.size(), line + 1));
        used.resize(lines.size());
        const std::size_t width = display_width(piece);
        const std::size_t start = std::max(used[line], left + (column.numeric ? column.width - width : 0));
        lines[line].append(start - used[line], ' ').append(styled(terminal_, style, piece));
        used[line++] = start + width;
      }
      left += column.width + column_gap;
    }
    for (const std::string& line : lines) out << line << '\n';
  }

  void write_sentence(std::ostream& out, const std::string& text, Style style, std::size_t indent = 0) const {
    for (const std::string& line :
         wrapped_sentence(text, terminal_.width - std::min(terminal_.width, indent)))
      out << std::string(indent, ' ') << styled(terminal_, style, line) << '\n';
  }

  Terminal terminal_;
  std::size_t rows_;
  bool headed_;
  ShownColumns columns_, remarks_, shared_remarks_;
  std::vector<std::string> shared_, left_out_;
  std::vector<std::string> headings_;  ///< Each row's operator, if they are headings.
};

}  // namespace

void write_fitted(std::ostream& out, const Table& table, const Terminal& terminal, bool headed) {
  FittedTable(table, terminal, headed).write(out);
}

}  // namespace opbench::report
