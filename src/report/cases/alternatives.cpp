#include "report/cases/alternatives.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "report/tables/cell_text.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

/// Something that a sweep may vary.
struct Variable {
  std::string name;
  std::function<Json(const spec::Case&)> value_of;  ///< Null where the case does not depend on it.
};

std::vector<Variable> choices_in(const CaseTable& cases) {
  std::vector<Variable> choices;
  // In the config's order, so that an axis comes before those that are computed from it.
  for (const CasePass& entry : cases.entries) {
    for (const auto& axis : entry.runs->subject().axes.items()) {
      const std::string& name = axis.key();
      if (!cases.model_axes.contains(name) || std::ranges::count(choices, name, &Variable::name) > 0)
        continue;
      choices.push_back(
          {name, [name](const spec::Case& c) { return c.count ? c.axes.value(name, Json()) : Json(); }});
    }
  }
  return choices;
}

class Splitter {
 public:
  explicit Splitter(const CaseTable& cases) : cases_(cases), choices_(choices_in(cases)) {
    spec::for_each_setting([&](const char* name, auto member) {
      choices_.push_back(
          {name, [=](const spec::Case& c) { return c.settings.*member ? Json(c.settings)[name] : Json(); }});
    });
  }

  std::vector<Alternative> found;

  void split_by_variant(const std::vector<std::size_t>& rows) {
    std::vector<std::string> names{spec::baseline_name};
    std::set<std::pair<std::string, std::string>> replaced;  // A variant's name, and its baseline's key.
    for (const std::size_t row : rows) {
      const auto& variant = subject(row).variant;
      if (!variant) continue;
      replaced.emplace(variant->name, variant->baseline_key);
      if (std::ranges::count(names, variant->name) == 0) names.push_back(variant->name);
    }
    for (const std::string& name : names) {
      Alternative chosen{names.size() > 1 ? "variant=" + name : "", rows};
      std::erase_if(chosen.rows, [&](std::size_t row) {
        const spec::Case& c = subject(row);
        return c.variant ? c.variant->name != name : replaced.contains({name, c.key});
      });
      if (!chosen.rows.empty()) split(std::move(chosen), choices_);
    }
  }

 private:
  const spec::Case& subject(std::size_t row) const { return cases_.entries[row].runs->subject(); }

  /// The values of those operators that have several. One that follows from an earlier choice has none left.
  std::vector<Json> open_values(const Variable& choice, const std::vector<std::size_t>& rows) const {
    std::map<std::string, std::set<Json>> by_operator;
    for (const std::size_t row : rows)
      if (Json value = choice.value_of(subject(row)); !value.is_null())
        by_operator[subject(row).baseline_op()].insert(std::move(value));
    std::vector<Json> values;
    for (const std::size_t row : rows) {
      if (by_operator[subject(row).baseline_op()].size() < 2) continue;
      const Json value = choice.value_of(subject(row));
      if (!value.is_null() && std::ranges::find(values, value) == values.end()) values.push_back(value);
    }
    return values;
  }

  void split(Alternative whole, std::span<const Variable> choices) {
    if (choices.empty()) return found.push_back(std::move(whole));
    const Variable& choice = choices.front();
    const std::vector<Json> values = open_values(choice, whole.rows);
    if (values.empty()) return split(std::move(whole), choices.subspan(1));
    for (const Json& value : values) {
      Alternative part{text::concat(whole.name, whole.name.empty() ? "" : " ", choice.name, '=',
                                    exact_text(json_cell(value))),
                       whole.rows};
      std::erase_if(part.rows, [&](std::size_t row) {
        const Json own = choice.value_of(subject(row));
        return own != value && std::ranges::find(values, own) != values.end();
      });
      split(std::move(part), choices.subspan(1));
    }
  }

  const CaseTable& cases_;
  std::vector<Variable> choices_;
};

}  // namespace

std::set<std::string> model_axes(const std::vector<results::CaseRuns>& cases) {
  std::set<std::string> axes, operators;
  std::map<std::string, std::set<std::string>> operators_with;
  std::set<const results::Header*> headers;
  for (const results::CaseRuns& runs : cases) {
    if (!runs.subject().count) continue;
    headers.insert(runs.repeats.front().header.get());
    operators.insert(runs.subject().baseline_op());
    for (const auto& axis : runs.subject().axes.items())
      operators_with[axis.key()].insert(runs.subject().baseline_op());
  }
  for (const auto& [axis, having] : operators_with)
    if (2 * having.size() > operators.size()) axes.insert(axis);
  constexpr std::string_view flag = "--axis=";
  for (const results::Header* header : headers) {
    for (const std::string& word : header->options.command)
      if (word.starts_with(flag))
        axes.insert(word.substr(flag.size(), word.find('=', flag.size()) - flag.size()));
  }
  return axes;
}

std::vector<Alternative> alternatives_of(const CaseTable& cases) {
  std::vector<std::string_view> files;
  std::map<std::string_view, std::vector<std::size_t>> rows_of;
  for (std::size_t row = 0; row < cases.entries.size(); ++row) {
    auto& rows = rows_of[cases.entries[row].runs->file];
    if (rows.empty()) files.emplace_back(cases.entries[row].runs->file);
    rows.push_back(row);
  }
  Splitter splitter(cases);
  for (const std::string_view file : files) splitter.split_by_variant(rows_of[file]);
  return std::move(splitter.found);
}

}  // namespace opbench::report
