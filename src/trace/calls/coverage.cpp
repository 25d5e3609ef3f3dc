#include "trace/calls/coverage.h"

#include <algorithm>
#include <map>
#include <ostream>

#include "trace/calls/calls.h"

namespace opbench::trace {
namespace {

constexpr auto fused_cause = "fused kernels";
constexpr auto collective_cause = "collectives";

/// The covered time is under the empty cause.
using TimeByCause = std::map<std::string, Nanoseconds>;

bool has_gpu_work(const Timeline& timeline) { return std::ranges::any_of(timeline.spans, &Span::on_gpu); }

/// `steps_of` drops a last step with no operator, but that one may be the launch of a graph.
std::vector<Step> steps_with_work(const Recording& recording) {
  std::vector<Step> steps = steps_of(recording.nodes);
  const auto count = static_cast<Index>(recording.nodes.nodes.size());
  const Index dropped = steps.empty() ? count : steps.back().past;
  if (dropped == count || recording.link.span_of[dropped] == none) return steps;
  const std::vector<Span>& spans = recording.timeline->spans;
  const Span& label = spans[recording.link.span_of[dropped]];
  const auto launched_in_it = [&](const Span& work) {
    return work.on_gpu() && work.launch != none && spans[work.launch].start >= label.start &&
           spans[work.launch].start < label.end();
  };
  if (std::ranges::any_of(spans, launched_in_it)) steps.push_back({.first = dropped, .past = count});
  return steps;
}

/// From the first event to the last of each ProfilerStep that is chosen, and of what precedes the first.
std::vector<Interval> step_windows(const Recording& recording, const Step& step) {
  std::vector<Step> parts = steps_with_work(recording);
  parts.push_back({.past = parts.empty() ? step.past : parts.front().first});
  std::vector<Interval> windows;
  for (const Step& part : parts) {
    Interval window(Nanoseconds::max(), Nanoseconds::min());
    for (Index i = std::max(part.first, step.first); i < std::min(part.past, step.past); ++i) {
      if (recording.link.span_of[i] == none) continue;
      const Span& span = recording.timeline->spans[recording.link.span_of[i]];
      window = {std::min(window.first, span.start), std::max(window.second, span.end())};
    }
    if (window.first <= window.second) windows.push_back(window);
  }
  return windows;
}

std::string cause_of_gpu_work(const Timeline& timeline, const Span& work,
                              const std::map<Index, std::string>& causes) {
  if (timeline.in_graph_launch(work)) return "graph launches";
  if (is_collective_kernel(timeline, work)) return collective_cause;
  for (Index at = work.parent; at != none; at = timeline.spans[at].parent) {
    if (const auto call = causes.find(at); call != causes.end()) return call->second;
    if (is_compiled_graph(timeline.name_of(timeline.spans[at]))) return fused_cause;
  }
  return timeline.name_of(work).starts_with("triton_") ? fused_cause : "GPU work outside operators";
}

TimeByCause gpu_times(const Recording& recording, const Step& step, const std::vector<Interval>& windows,
                      const std::map<Index, std::string>& causes) {
  const Timeline& timeline = *recording.timeline;
  // Where the step is all that the Kineto trace holds, work that no operator launched is its own too.
  bool whole_trace = step.name == "all";
  for (Index i = 0; i < std::ssize(timeline.spans); ++i) {
    const Index node = recording.link.node_of[i];
    whole_trace &= timeline.spans[i].kind != SpanKind::op || (node >= step.first && node < step.past);
  }
  TimeByCause times;
  for (const Span& work : timeline.spans) {
    if (!work.on_gpu() || work.queued_earlier) continue;
    const Index origin = work.launch != none ? work.launch : work.parent;
    const Nanoseconds queued = origin != none ? timeline.spans[origin].start : work.start;
    const auto holds = [&](const Interval& window) {
      return window.first <= queued && queued <= window.second;
    };
    if (whole_trace || std::ranges::any_of(windows, holds))
      times[cause_of_gpu_work(timeline, work, causes)] += work.duration;
  }
  return times;
}

TimeByCause host_times(const Timeline& timeline, const std::vector<Interval>& windows,
                       const std::map<Index, std::string>& causes) {
  // The label of a compiled graph lies round other calls, so it claims its time after them.
  enum class Claim { covered, skipped, fused, collective, opened, autograd };
  std::map<std::pair<Claim, std::string>, std::vector<Interval>> claims;
  for (Index i = 0; i < std::ssize(timeline.spans); ++i) {
    const Span& span = timeline.spans[i];
    const auto claim = [&](Claim rank, const std::string& cause) {
      for (const auto& [from, to] : windows) {
        if (span.start < to && span.end() > from)
          claims[{rank, cause}].emplace_back(std::max(from, span.start), std::min(to, span.end()));
      }
    };
    if (const auto call = causes.find(i); call != causes.end()) {
      const std::string& cause = call->second;
      claim(cause.empty() ? Claim::covered : cause == fused_cause ? Claim::fused : Claim::skipped, cause);
    } else if (span.collective != none) {
      claim(Claim::collective, collective_cause);
    } else if (span.backward) {
      claim(Claim::autograd, "autograd");
    } else if (span.kind == SpanKind::op && timeline.name_of(span).starts_with("aten::")) {
      claim(Claim::opened, "dispatch");
    }
  }
  TimeByCause times;
  std::vector<Interval> claimed;
  Nanoseconds taken{};
  for (const auto& [claim, intervals] : claims) {
    claimed.insert(claimed.end(), intervals.begin(), intervals.end());
    const Nanoseconds more = union_length(claimed) - taken;
    times[claim.second] += more;
    taken += more;
  }
  times["Python"] = union_length(windows) - taken;
  return times;
}

}  // namespace

std::string cause_of_skip(const ExecutionTrace& trace, Index node) {
  const std::string& name = trace.name_of(trace.nodes[node]);
  if (trace.nodes[node].kind != NodeKind::op) return fused_cause;
  if (is_collective(name)) return collective_cause;
  return name.starts_with("aten::") ? "calls that cannot run" : "custom operators";
}

std::optional<spec::RecordedStep> account_for(const Recording& recording, const Step& step,
                                              const std::vector<CallFate>& calls) {
  if (!recording.timeline) return std::nullopt;
  const std::vector<Interval> windows = step_windows(recording, step);
  if (windows.empty()) return std::nullopt;
  std::map<Index, std::string> causes;  // By span.
  for (const CallFate& call : calls) {
    if (const Index span = recording.link.span_of[call.node]; span != none) causes[span] = call.cause;
  }
  spec::RecordedStep account{.gpu_time = has_gpu_work(*recording.timeline),
                             .slowed = recording.timeline->slowed};
  if (step.name == "all") account.steps = std::max<std::int64_t>(std::ssize(steps_with_work(recording)), 1);
  Nanoseconds all{};
  for (const auto& [cause, time] : account.gpu_time ? gpu_times(recording, step, windows, causes)
                                                    : host_times(*recording.timeline, windows, causes)) {
    all += time;
    if (cause.empty()) account.covered_us = microseconds(time);
    if (!cause.empty() && time.count() > 0) account.uncovered.push_back({cause, microseconds(time)});
  }
  account.recorded_us = microseconds(all);
  std::ranges::stable_sort(account.uncovered, std::greater(), &spec::UncoveredTime::us);
  return account;
}

std::vector<Nanoseconds> node_costs(const Recording& recording) {
  std::vector<Nanoseconds> costs(recording.nodes.nodes.size());
  if (!recording.timeline) return costs;
  const bool on_gpu = has_gpu_work(*recording.timeline);
  for (std::size_t i = 0; i < costs.size(); ++i) {
    if (recording.link.span_of[i] == none) continue;
    const Span& span = recording.timeline->spans[recording.link.span_of[i]];
    costs[i] = on_gpu ? span.gpu : span.duration;
  }
  return costs;
}

void write_coverage(std::ostream& out, const spec::RecordedStep& step, const std::string& covered_by,
                    report::Format format) {
  report::Table table{{{"part", step.gpu_time ? "recorded GPU time" : "recorded time"},
                       {"us", "total", report::Unit::microseconds},
                       {"share", "share", report::Unit::fraction}}};
  const auto add = [&](const std::string& part, double time) {
    table.rows.push_back(
        {part, time, step.recorded_us > 0 ? report::Cell(time / step.recorded_us) : report::Cell()});
  };
  add(step.steps == 1 ? "the step" : "the " + std::to_string(step.steps) + " steps", step.recorded_us);
  add(covered_by, step.covered_us);
  for (const auto& [cause, time] : step.uncovered) add("not covered: " + cause, time);
  report::write(out << '\n', table, format);
}

}  // namespace opbench::trace
