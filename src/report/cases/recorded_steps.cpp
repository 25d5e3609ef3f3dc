#include "report/cases/recorded_steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "report/tables/cell_text.h"
#include "text/strings.h"

namespace opbench::report {
namespace {

/// A trace's times are whole nanoseconds, so a smaller rest is the rounding of their sum.
constexpr double least_recorded_us = 0.0005;

/// A note of a case's input. Notes are free text to a config, so one of another form counts as none.
template <typename T>
std::optional<T> note_of(const spec::Case& subject, const char* name) try {
  if (!subject.config.contains("input") || !subject.config["input"].contains(name)) return std::nullopt;
  return subject.config["input"][name].get<T>();
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace

std::vector<StepCoverage> step_coverages(const CaseTable& cases) {
  std::vector<StepCoverage> steps;
  std::vector<double> timed;
  std::set<std::string> files;
  std::set<std::string> counted;  // A recorded call counts once, under however many variants and settings.
  for (const auto& [runs, pass] : cases.entries) {
    files.insert(runs->file);
    const auto step = note_of<spec::RecordedStep>(runs->subject(), spec::recorded_step_note);
    if (!step) continue;
    const auto is_it = [&, &file = runs->file](const StepCoverage& each) {
      return each.file == file && each.step == *step;
    };
    const auto at = static_cast<std::size_t>(std::ranges::find_if(steps, is_it) - steps.begin());
    if (at == steps.size()) steps.push_back({runs->file, *step});
    timed.resize(steps.size());
    if (pass != protocol::Pass::forward) continue;
    const spec::Case& subject = runs->subject();
    const bool is_new = counted.insert(runs->file + subject.baseline_op() + to_line(subject.config)).second;
    if (is_new || (!subject.variant && subject.settings.empty()))
      timed[at] += note_of<double>(runs->subject(), spec::recorded_time_note).value_or(0);
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    auto& [file, step] = steps[i];
    if (files.size() == 1) file.clear();
    if (step.covered_us - timed[i] < least_recorded_us) continue;
    step.uncovered.push_back({"cases with no time here", step.covered_us - timed[i]});
    step.covered_us = timed[i];
    std::ranges::stable_sort(step.uncovered, std::greater(), &spec::UncoveredTime::us);
  }
  return steps;
}

std::vector<std::string> coverage_lines(const CaseTable& cases) {
  const auto time = [](double us) { return readable(us, Unit::microseconds); };
  std::vector<std::string> lines;
  for (const auto& [file, step] : step_coverages(cases)) {
    lines.push_back(
        fmt::format("The {}{} took {}{}. These cases stand for {} of that ({})",
                    step.steps == 1 ? "recorded step" : fmt::format("{} recorded steps", step.steps),
                    file.empty() ? "" : " of " + file, time(step.recorded_us),
                    step.gpu_time ? " of GPU time" : "", time(step.covered_us),
                    readable(step.recorded_us > 0 ? step.covered_us / step.recorded_us : 0, Unit::fraction)));
    std::vector<std::string> causes;
    causes.reserve(step.uncovered.size());
    for (const auto& [cause, us] : step.uncovered)
      causes.push_back(readable(cause, Unit::plain) + ' ' + time(us));
    if (!causes.empty()) lines.push_back("Not covered: " + text::join(causes, ", "));
    if (step.slowed)
      lines.emplace_back(
          "The recording slowed that step, so its times, and Python's above all, are too long");
  }
  return lines;
}

}  // namespace opbench::report
