#include "cli/table_flags.h"

#include <spdlog/spdlog.h>

#include <charconv>
#include <cmath>
#include <iostream>

#include "compare/output.h"
#include "report/cell_text.h"

namespace opbench::cli {

CLI::Option* add_sort_flag(CLI::App& command, report::Query& query) {
  return command.add_option("--sort", query.sort, "Sort by these fields; -FIELD puts the largest first")
      ->type_name("FIELD,...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_order_flags(CLI::App& command, report::Query& query) {
  add_sort_flag(command, query);
  command.add_option("--top", query.top, "Show only the first N rows")->type_name("N")->check(at_least_one());
  command.add_option("--columns", query.columns, "Show only these fields")
      ->type_name("FIELD,...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_filter_flag(CLI::App& command, report::Query& query) {
  command
      .add_option("--filter", query.filters,
                  "Keep rows by a regular expression, or a test such as 'median>10us'. Repeats")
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
    const char* last = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
    double percent = 0;
    const auto [end, error] = std::from_chars(text.data(), last, percent);
    if (error != std::errc() || end != last || !std::isfinite(percent) || percent < 0) {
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

void add_findings_flags(CLI::App& command, FindingsFlags& flags) {
  command.add_flag("--strict", flags.strict,
                   "Exit 1 unless every case of A is shown to be the same or faster");
  add_order_flags(command, flags.query);
  add_format_flag(command, flags.format);
  command.add_option("--html", flags.html, "Also write a self-contained page")->type_name("FILE");
}

void check_findings_flags(const FindingsFlags& flags, const std::vector<std::string>& inputs) {
  flags.query.applied_to(compare::findings_table({}));
  if (!flags.html.empty()) report::check_page_path(flags.html, inputs);
}

void show_findings(const compare::Findings& findings, const FindingsFlags& flags) {
  report::write(std::cout, flags.query.applied_to(compare::findings_table(findings)), flags.format);
  const std::vector<std::string> lines = compare::conclusion(findings);
  if (flags.format == report::Format::csv || flags.format == report::Format::json) {
    for (const std::string& line : lines) spdlog::info("{}", report::readable(line, {}));
  }
  report::write_footnotes(std::cout, lines, flags.format);
  if (!flags.html.empty()) compare::save_findings_page(flags.html, findings);
}

bool fails_gate(const compare::Findings& findings, const FindingsFlags& flags) {
  const auto unproven = flags.strict ? findings.unproven() : 0;
  if (unproven > 0) spdlog::error("--strict: {} row(s) are not shown to be the same or faster", unproven);
  return findings.regressed() || unproven > 0;
}

}  // namespace opbench::cli
