#include "profilers/kernels/kernel_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "profilers/tool.h"
#include "report/tables/cell_text.h"
#include "report/tables/fields.h"
#include "report/tables/query.h"
#include "results/reader.h"
#include "text/strings.h"

namespace opbench::profilers {
namespace {

using report::Cell;
using report::Role;
using report::Unit;

bool is_main(const std::string& counter) {
  static const std::vector<Tool> tools = all_tools();
  return std::ranges::any_of(tools, [&](const Tool& tool) {
    return std::ranges::any_of(tool.main_counters,
                               [&](const auto& name) { return counter.starts_with(name); });
  });
}

Cell listed(const Counters& counters, std::size_t most) {
  if (counters.empty()) return {};
  std::vector<std::pair<std::string, double>> sorted(counters.begin(), counters.end());
  std::ranges::stable_partition(sorted, [](const auto& counter) { return is_main(counter.first); });
  std::vector<std::string> items;
  for (const auto& [name, value] : std::span(sorted).first(std::min(most, sorted.size())))
    items.push_back(most == SIZE_MAX ? fmt::format("{}={}", name, value)
                                     : fmt::format("{}={:.4g}", name, value));
  if (sorted.size() > most) items.push_back(fmt::format("{} more in --format csv", sorted.size() - most));
  return text::join(items, "; ");
}

Cell quotient(std::optional<double> amount, double divisor) {
  return amount && divisor > 0 ? Cell(*amount / divisor) : Cell();
}

struct KernelRow {
  const std::string& file;
  const spec::Case& subject;
  const std::string& arguments;
  const CaseProfile& found;
  const Kernel& kernel;
  double all_kernels_us;
};

constexpr std::size_t main_counters_shown = 5;

const report::Fields<KernelRow> kernel_fields{
    {"file", "", [](auto& r) { return r.file; }},
    {"op_name", "op", [](auto& r) { return r.subject.op_name; }},
    {"id", "id", [](auto& r) { return r.subject.id; }},
    {"variant", "variant",
     [](auto& r) { return r.subject.variant ? report::Cell(r.subject.variant->name) : report::Cell(); }},
    {"settings", "settings", [](auto& r) { return report::cell_of(spec::describe(r.subject.settings)); }},
    {"key", "", [](auto& r) { return r.subject.key; }},
    {"arguments", "", [](auto& r) { return r.arguments; }},
    {"pass", "pass", [](auto& r) { return r.found.pass; }},
    {"profiler", "tool", [](auto& r) { return r.found.profiler; }},
    {"calls", "calls", Role::extra, [](auto& r) { return r.found.profile.calls; }},
    {"count", "count", [](auto& r) { return r.kernel.count; }},
    {"total_us", "", Unit::microseconds, [](auto& r) { return r.kernel.total_us; }},
    {"per_call_us", "per call", Unit::microseconds,
     [](auto& r) { return quotient(r.kernel.total_us, static_cast<double>(r.found.profile.calls)); }},
    {"share", "share", Unit::fraction, [](auto& r) { return quotient(r.kernel.total_us, r.all_kernels_us); }},
    {"name", "", [](auto& r) { return r.kernel.name; }},
    {"short_name", "kernel", [](auto& r) { return cut_short(r.kernel.name); }},
    {"main_counters", "counters", Role::remark,
     [](auto& r) { return listed(r.kernel.counters, main_counters_shown); }},
    {"counters", "", [](auto& r) { return listed(r.kernel.counters, SIZE_MAX); }},
    {"report", "", [](auto& r) { return r.found.report; }}};

CaseProfile profile_from(const Json& line) {
  return {line.at("profiler"), line.at("key"),    line.at("case"),
          line.at("pass"),     line.at("report"), line.get<RangeProfile>()};
}

}  // namespace

Json line_of(const CaseProfile& found) {
  Json line{{"profiler", found.profiler},
            {"key", found.key},
            {"case", found.full_id},
            {"pass", found.pass},
            {"report", found.report}};
  line.update(Json(found.profile));
  return line;
}

void add_rows(report::Table& table, const spec::Case& c, const CaseProfile& found, const std::string& file,
              std::size_t most_kernels) {
  table.columns = columns_of(kernel_fields);
  const RangeProfile& profile = found.profile;
  const std::string arguments = spec::describe(c.config);
  const auto add = [&](const Kernel& kernel, double whole) {
    table.rows.push_back(cells_of(kernel_fields, {file, c, arguments, found, kernel, whole}));
  };
  if (profile.range_us || profile.kernels.empty())
    add({profile.range_us ? "[whole call, under the tool]" : "[no kernel read: see " + found.report + "]",
         profile.calls, profile.range_us, profile.counters},
        0);
  double total = 0;
  for (const Kernel& kernel : profile.kernels) total += kernel.total_us.value_or(0);
  for (const Kernel& kernel :
       std::span(profile.kernels).first(std::min(most_kernels, profile.kernels.size())))
    add(kernel, total);
}

report::Table kernel_table(const std::vector<std::string>& files) {
  report::Table table;
  for (const std::string& name : files) {
    const results::File file = results::read(name);
    // As with rows, the last for a case counts.
    std::map<std::string, std::map<std::pair<std::string, protocol::Pass>, CaseProfile>> by_key;
    for (const Json& line : file.others) {
      if (!line.contains("kernels")) continue;
      try {
        const CaseProfile found = profile_from(line);
        by_key[found.key][{found.profiler, found.pass}] = found;
      } catch (const Json::exception& error) {
        throw InputError(fmt::format("{}: a profiler's line is damaged: {}", name, error.what()));
      }
    }
    for (const results::Row& row : file.rows) {
      for (const auto& [which, found] : std::exchange(by_key[row.subject.key], {}))
        add_rows(table, row.subject, found, name, SIZE_MAX);
    }
  }
  if (table.rows.empty())
    throw InputError(text::join(files, ", ") +
                     ": no profiler's findings are there. Run with a profiler, such as --nsys or --perf");
  if (files.size() > 1) table.columns[0].title = "file";
  report::hide_empty_columns(table);
  return table;
}

}  // namespace opbench::profilers
