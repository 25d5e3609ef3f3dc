#include "report/tables/case_labels.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "report/tables/cell_text.h"
#include "report/tables/query.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

constexpr std::string_view axis_prefix = "axis.";

/// Empty texts if the table has no such field.
std::vector<std::string> texts_in(const Table& table, std::string_view field) {
  const std::size_t c = std::ranges::find(table.columns, field, &Column::field) - table.columns.begin();
  std::vector<std::string> texts(table.rows.size());
  for (std::size_t r = 0; r < texts.size() && c < table.columns.size(); ++r)
    texts[r] = exact_text(table.cell(r, c));
  return texts;
}

/// Each row's axes, in the order of the columns.
std::vector<Axes> axes_of_rows(const Table& table) {
  std::map<std::string_view, std::size_t> places;
  for (std::size_t c = 0; c < table.columns.size(); ++c)
    if (table.columns[c].field.starts_with(axis_prefix)) places[table.columns[c].field] = c;
  std::vector<Axes> axes(table.rows.size());
  for (std::size_t r = 0; r < table.sparse.size(); ++r) {
    std::map<std::size_t, const Cell*> own;
    for (const auto& [field, cell] : table.sparse[r])
      if (const auto place = places.find(field); place != places.end()) own[place->second] = &cell;
    for (const auto& [c, cell] : own)
      axes[r].emplace_back(table.columns[c].field.substr(axis_prefix.size()), *cell);
  }
  return axes;
}

std::vector<std::string> names_of_axes(const Axes& axes) {
  std::vector<std::string> names(axes.size());
  std::ranges::transform(axes, names.begin(), &Axes::value_type::first);
  return names;
}

/// Without the note that no gradient is wanted, which nearly every tensor of an extracted config carries.
std::string without_clutter(std::string arguments) {
  using Change = std::pair<std::string_view, std::string_view>;
  for (const auto& [clutter, kept] :
       {Change{"{requires_grad=false}", ""}, Change{"{requires_grad=false,", "{"},
        Change{",requires_grad=false", ""}}) {
    for (auto at = arguments.find(clutter); at != std::string::npos; at = arguments.find(clutter, at))
      arguments.replace(at, clutter.size(), kept);
  }
  return arguments;
}

/// Takes out of the axes of `cases` what they all have.
Axes take_shared(std::vector<Axes>& axes, const std::vector<std::size_t>& cases) {
  Axes shared = axes[cases.front()];
  for (const std::size_t r : cases)
    std::erase_if(shared, [&](const auto& axis) { return std::ranges::count(axes[r], axis) == 0; });
  for (const std::size_t r : cases)
    std::erase_if(axes[r], [&](const auto& axis) { return std::ranges::count(shared, axis) > 0; });
  return shared;
}

}  // namespace

std::vector<Axes> naming_axes(const Table& table) {
  const auto operators = texts_in(table, "op_name"), arguments = texts_in(table, "arguments");
  std::vector<Axes> axes = axes_of_rows(table);
  std::map<std::pair<std::string, Axes>, std::string_view> first_named;
  std::set<std::pair<std::string, std::vector<std::string>>> ambiguous;
  for (std::size_t r = 0; r < axes.size(); ++r) {
    if (first_named.try_emplace({operators[r], axes[r]}, arguments[r]).first->second != arguments[r])
      ambiguous.emplace(operators[r], names_of_axes(axes[r]));
  }
  for (std::size_t r = 0; r < axes.size(); ++r)
    if (ambiguous.contains({operators[r], names_of_axes(axes[r])})) axes[r].clear();
  return axes;
}

std::string axes_text(const Axes& axes) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : axes) parts.push_back(name + '=' + exact_text(value));
  return text::join(parts, " ");
}

std::vector<std::string> brief_arguments(const Table& table) {
  const auto operators = texts_in(table, "op_name"), whole = texts_in(table, "arguments");
  std::vector<std::string> brief(whole.size());
  std::map<std::pair<std::string, std::string>, std::set<std::string_view>> meanings;
  for (std::size_t r = 0; r < whole.size(); ++r) {
    brief[r] = without_clutter(whole[r]);
    meanings[{operators[r], brief[r]}].insert(whole[r]);
  }
  for (std::size_t r = 0; r < whole.size(); ++r)
    if (meanings[{operators[r], brief[r]}].size() > 1) brief[r] = whole[r];
  return brief;
}

CaseLabels case_labels(const Table& table) {
  const std::vector<std::string> arguments = brief_arguments(table);
  std::vector<Axes> axes = naming_axes(table);
  // A row with no operator is a summary, and one with no id or arguments stands for all cases.
  const auto operators = texts_in(table, "op_name"), ids = texts_in(table, "id");
  std::vector<std::size_t> cases;
  for (std::size_t r = 0; r < axes.size(); ++r)
    if (!operators[r].empty() && !(ids[r].empty() && arguments[r].empty())) cases.push_back(r);

  CaseLabels labels{.columns = {.rows = std::vector<std::vector<Cell>>(axes.size())}};
  const auto all_cases = [&](auto test) { return std::ranges::all_of(cases, test); };
  // Of a single case, the arguments say more.
  if (all_cases([&](std::size_t r) { return axes[r] == axes[cases.front()]; })) {
    axes.assign(axes.size(), {});
  } else {
    labels.shared = take_shared(axes, cases);
  }

  const auto names = cases.empty() ? std::vector<std::string>() : names_of_axes(axes[cases.front()]);
  if (!names.empty() && all_cases([&](std::size_t r) { return names_of_axes(axes[r]) == names; }) &&
      std::ranges::none_of(operators, &std::string::empty)) {
    for (const std::string& name : names) labels.columns.columns.push_back({name, name});
    for (std::size_t r = 0; r < axes.size(); ++r) {
      auto& row = labels.columns.rows[r];
      for (const auto& [name, value] : axes[r]) row.push_back(number_in(value) ? value : exact_text(value));
      row.resize(names.size());
    }
    return labels;
  }
  Column& column = labels.columns.columns.emplace_back(table.columns[column_index(table, "arguments")]);
  for (std::size_t r = 0; r < axes.size(); ++r) {
    labels.columns.rows[r].emplace_back(axes[r].empty() ? arguments[r] : axes_text(axes[r]));
    if (!axes[r].empty()) column.title = "case";
  }
  return labels;
}

}  // namespace opbench::report
