#include "report/cases/dashboards.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>
#include <map>
#include <ostream>
#include <set>
#include <utility>

#include "text/hash.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

constexpr double ns_in_ms = 1e6, us_in_ms = 1e3;

struct Benchmark {
  const std::string& name;
  const results::CaseRuns& runs;
  protocol::Pass pass;
  results::Timing timing;

  const results::Header& header() const { return *timing.rows.front()->header; }
};

/// Writes a line for each row that has a time to stand by, between two brackets.
void write_benchmarks(std::ostream& out, const CaseTable& cases, std::string_view brackets,
                      const std::function<std::string(const Benchmark&)>& line_of) {
  const std::vector<std::string> names = benchmark_names(cases);
  out << brackets.front();
  const char* before = "\n";
  for (std::size_t r = 0; r < names.size(); ++r) {
    const auto& [runs, pass] = cases.entries[r];
    if (pass && !runs->mismatch()) {
      out << std::exchange(before, ",\n")
          << line_of({names[r], *runs, *pass, *runs->timing(*pass, cases.metric)});
    } else {
      spdlog::warn("{} is left out, since it {}", to_line(names[r]), pass ? "mismatched" : "has no time");
    }
  }
  out << '\n' << brackets.back() << '\n';
}

/// Bencher refuses a name of over 1,024 bytes. A hash of the whole keeps such names apart.
std::string short_enough(std::string name) {
  constexpr std::size_t longest = 1024;
  if (name.size() <= longest) return name;
  const std::string ending = '/' + text::hexadecimal(text::stable_hash(name));
  std::size_t cut = longest - ending.size();
  while ((name[cut] & 0xC0) == 0x80) --cut;  // Not within a UTF-8 character.
  return name.replace(cut, std::string::npos, ending);
}

/// What tells one run of a benchmark from another, as text by name.
std::map<std::string, std::string> context_of(const Benchmark& benchmark) {
  const results::Header& header = benchmark.header();
  std::map<std::string, std::string> context{
      {"device", header.options.setup.device.substr(0, header.options.setup.device.find(':'))},
      {"arch", header.sys_info.device_name},
      {"libtorch_version", header.sys_info.libtorch_version},
      {"sample", results::kind_of_sample(header)},
      {"clock", name_of(benchmark.timing.metric)}};
  for (const auto& [name, value] : header.options.tags) context["tag." + name] = value;
  return context;
}

}  // namespace

std::vector<std::string> benchmark_names(const CaseTable& cases) {
  // The id is left out, since it is a position, and changes when the config is edited.
  std::vector<std::string> names;
  for (const auto& [runs, pass] : cases.entries) {
    const spec::Case& subject = runs->subject();
    std::vector<std::string> parts{subject.baseline_op(), spec::describe(subject.config)};
    if (subject.variant) parts.push_back("variant=" + subject.variant->name);
    if (!subject.settings.empty()) parts.push_back(spec::describe(subject.settings));
    parts.push_back(name_of(pass.value_or(protocol::Pass::forward)));
    names.push_back(text::join(parts, "/"));
  }
  // Tools pool benchmarks of one name as repetitions, or keep only the last.
  const auto tell_apart_by = [&](auto suffix) {
    std::map<std::string, std::set<std::string>> suffixes;
    for (std::size_t r = 0; r < names.size(); ++r) suffixes[names[r]].insert(suffix(*cases.entries[r].runs));
    for (std::size_t r = 0; r < names.size(); ++r)
      if (suffixes[names[r]].size() > 1) names[r] += '/' + suffix(*cases.entries[r].runs);
  };
  tell_apart_by([](const results::CaseRuns& runs) { return runs.subject().key; });
  tell_apart_by([](const results::CaseRuns& runs) { return runs.file; });
  return names;
}

void write_bencher(std::ostream& out, const CaseTable& cases) {
  write_benchmarks(out, cases, "{}", [](const Benchmark& benchmark) {
    const stats::Summary summary = benchmark.timing.summary();
    Json measures = Json::object();
    measures["latency"]["value"] = summary.median * ns_in_ms;
    if (summary.count > 1)
      measures["latency"].update(
          {{"lower_value", summary.low * ns_in_ms}, {"upper_value", summary.high * ns_in_ms}});
    return to_line(short_enough(benchmark.name)) + ": " + to_line(measures);
  });
}

void write_action_benchmark(std::ostream& out, const CaseTable& cases) {
  write_benchmarks(out, cases, "[]", [](const Benchmark& benchmark) {
    const stats::Summary summary = benchmark.timing.summary();
    // It compares values and ignores their units, so the unit never changes.
    Json result{{"name", benchmark.name}, {"unit", "ns"}, {"value", summary.median * ns_in_ms}};
    if (summary.count > 1)
      result["range"] = fmt::format("± {:.4g}", summary.margin() * summary.median * ns_in_ms);
    std::vector<std::string> lines;
    for (const auto& [name, value] : context_of(benchmark))
      lines.push_back(fmt::format("{}: {}", name, value));
    result["extra"] = text::join(lines, "\n");
    return to_line(result);
  });
}

void write_pytorch_records(std::ostream& out, const CaseTable& cases) {
  write_benchmarks(out, cases, "[]", [](const Benchmark& benchmark) {
    const spec::Case& subject = benchmark.runs.subject();
    auto context = context_of(benchmark);
    context["operator_name"] = subject.baseline_op();
    context["input_config"] = spec::describe(subject.config);
    const auto& inputs = benchmark.timing.rows.front()->measurement.inputs;
    std::vector<double> medians;
    medians.reserve(benchmark.timing.runs.size());
    for (const stats::Summary& run : benchmark.timing.runs) medians.push_back(run.median * us_in_ms);
    Json record = Json::object();
    record["benchmark"] = {{"name", "opbench"},
                           {"mode", benchmark.pass == protocol::Pass::backward ? "training" : "inference"},
                           {"dtype", inputs.empty() ? "" : inputs.front().dtype},
                           {"extra_info", context}};
    record["model"] = {{"name", benchmark.name},
                       {"type", "micro-benchmark"},
                       {"backend", subject.variant ? subject.variant->name : ""},
                       {"origins", Json::array({"opbench"})}};
    record["metric"] = {{"name", "latency"}, {"unit", "us"}, {"benchmark_values", medians}};
    return to_line(record);
  });
}

}  // namespace opbench::report
