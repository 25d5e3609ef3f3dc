#include "cli/table_flags.h"

#include <fmt/format.h>

#include <cmath>

#include "text/strings.h"

namespace opbench::cli {

CLI::Option* add_fields_flag(CLI::App& command, const std::string& name, std::vector<std::string>& fields,
                             const std::string& help) {
  return command.add_option(name, fields, help)
      ->type_name("FIELD,...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

CLI::Option* add_sort_flag(CLI::App& command, report::Query& query) {
  return add_fields_flag(command, "--sort", query.sort,
                         "Sort by these fields; -FIELD puts the largest first");
}

void add_order_flags(CLI::App& command, report::Query& query) {
  add_sort_flag(command, query);
  command.add_option("--top", query.top, "Show only the first N rows")->type_name("N")->check(at_least_one());
  add_fields_flag(command, "--columns", query.columns, "Show only these fields");
}

void add_filter_flag(CLI::App& command, report::Query& query) {
  command
      .add_option("--filter", query.filters,
                  "Keep rows by a regular expression, or a test such as 'median>10us'. Repeats")
      ->type_name("TEST")
      ->allow_extra_args(false);
}

void add_metric_flag(CLI::App& command, protocol::Clock& metric) {
  const auto set = [&metric](const std::string& name) { metric = named<protocol::Clock>(name); };
  command
      .add_option_function<std::string>("--metric", set,
                                        "Which times to use. By default a GPU's own, where there are any")
      ->check(CLI::IsMember(names_of(metric)));
}

void add_percent_flag(CLI::App& command, const std::string& name, double& share, const std::string& help) {
  const auto set = [name, &share](const std::string& text) {
    const double percent =
        text::to_number<double>(text.substr(0, text.size() - text.ends_with('%'))).value_or(-1);
    if (!std::isfinite(percent) || percent < 0) {
      throw CLI::ValidationError(name, '"' + text + "\" is not a percentage such as 5%");
    }
    // Either reading of 0.05 would surprise someone, by a factor of 100.
    if (percent > 0 && percent < 1 && !text.ends_with('%')) {
      throw CLI::ValidationError(
          name, fmt::format("\"{0}\" is ambiguous. Write {1:g}% or {0}%", text, 100 * percent));
    }
    share = percent / 100;
  };
  command.add_option_function<std::string>(name, set, fmt::format("{} [{:g}%]", help, 100 * share))
      ->type_name("PERCENT");
}

void add_comparison_flags(CLI::App& command, ComparisonFlags& flags) {
  command.add_flag("--strict", flags.strict,
                   "Exit 1 unless every case of A is shown to be the same or faster");
  add_order_flags(command, flags.output.query);
  add_format_flag(command, flags.output.format);
  command.add_option("--html", flags.output.html, "Also write a self-contained page")->type_name("FILE");
}

}  // namespace opbench::cli
