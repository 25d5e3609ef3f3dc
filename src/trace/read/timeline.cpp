#include "trace/read/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <tuple>
#include <unordered_map>

#include "text/error.h"
#include "text/plural.h"

namespace opbench::trace {
namespace {

/// How far a start and a duration that were each cut to whole microseconds can put an end out.
constexpr std::chrono::microseconds rounding_slack(1);

/// The spans that are open at some time on one thread, outermost first.
class OpenSpans {
 public:
  explicit OpenSpans(const std::vector<Span>& spans) : spans_(spans) {}

  /// The innermost that holds `inner`. Spans must be asked about in their sorted order.
  Index round(const Span& inner) {
    while (!open_.empty() && is_over(spans_[open_.back()], inner)) open_.pop_back();
    // A span that overhangs by more than rounding explains is asynchronous, and no child.
    for (auto at = open_.rbegin(); at != open_.rend(); ++at) {
      if (!is_over(spans_[*at], inner) && inner.end() <= spans_[*at].end() + rounding_slack) return *at;
    }
    return none;
  }

  void open(Index span, const std::string& file) {
    if (open_.size() == deepest_nesting) {
      throw InputError(fmt::format("{}: events nest more than {} deep", file, deepest_nesting));
    }
    open_.push_back(span);
  }

 private:
  static bool is_over(const Span& outer, const Span& inner) {
    // With whole microseconds, an operator of no duration at another's end is taken for the next one.
    const bool touches = inner.start == outer.end() && inner.duration == Nanoseconds(0) && !inner.is_call();
    return outer.thread != inner.thread || (inner.start >= outer.end() && !touches);
  }

  const std::vector<Span>& spans_;
  std::vector<Index> open_;
};

bool starts_before(const Span& a, const Span& b) {
  if (a.thread != b.thread) return a.thread < b.thread;
  if (a.start != b.start) return a.start < b.start;
  const auto tie_break = [](const Span& span) {
    return std::tuple(span.is_call() ? SpanKind::op : span.kind, span.is_call() ? span.external_id : 0,
                      -span.duration);
  };
  return tie_break(a) < tie_break(b);
}

void attribute_gpu_work(std::vector<Span>& spans) {
  std::unordered_map<std::int64_t, Index> by_correlation, by_external_id;
  const bool uncorrelated =
      std::ranges::any_of(spans, [](const Span& span) { return span.on_gpu() && span.id == 0; });
  for (Index i = 0; i < std::ssize(spans); ++i) {
    const Span& span = spans[i];
    if (span.kind == SpanKind::launch && span.id != 0) by_correlation.emplace(span.id, i);
    if (uncorrelated && span.is_call() && span.external_id != 0) by_external_id.emplace(span.external_id, i);
  }
  // Correlation ids rise with each call of the runtime.
  const std::int64_t first_launch =
      by_correlation.empty() ? 0 : std::ranges::min(by_correlation | std::views::keys);
  for (Span& span : spans) {
    if (!span.on_gpu()) continue;
    span.queued_earlier = span.id > 0 && span.id < first_launch;
    if (const auto launch = by_correlation.find(span.id); launch != by_correlation.end()) {
      span.launch = launch->second;
      span.parent = spans[launch->second].parent;
      span.module = spans[launch->second].module;
    } else if (const auto op = by_external_id.find(span.external_id);
               span.id == 0 && op != by_external_id.end()) {
      // Only with no correlation: some versions copy that into the external id, which then misleads.
      span.parent = op->second;
      span.module = spans[op->second].module;
    }
  }
}

/// A stream runs its kernels in order, so one that outlasts the next has a wrong end time. Kernels may still
/// overlap a little (programmatic dependent launch), and those of one graph launch may run side by side.
void clip_overruns(std::vector<Span>& spans, const std::string& file, std::vector<std::string>& warnings) {
  std::int64_t count = 0;
  Nanoseconds removed{};
  for (std::size_t i = 0; i + 1 < spans.size(); ++i) {
    Span& kernel = spans[i];
    const Span& next = spans[i + 1];
    if (kernel.kind != SpanKind::kernel || next.kind != SpanKind::kernel || kernel.thread != next.thread)
      continue;
    if (kernel.id == next.id || kernel.start == next.start || kernel.end() <= next.end() + rounding_slack)
      continue;
    ++count;
    removed += kernel.end() - next.start;
    kernel.duration = next.start - kernel.start;
  }
  if (count == 0) return;
  warnings.push_back(
      fmt::format("{}: {} the next on the same stream. Each was clipped at its start, by {:.0f} µs in all",
                  file, text::counted(count, "kernel overruns", "kernels overrun"), microseconds(removed)));
}

}  // namespace

Nanoseconds union_length(std::vector<Interval> intervals) {
  std::ranges::sort(intervals);
  Nanoseconds total{}, reached = Nanoseconds::min();
  for (const auto& [start, end] : intervals) {
    total += std::max(end, reached) - std::max(start, reached);
    reached = std::max(reached, end);
  }
  return total;
}

bool is_collective_kernel(const Timeline& timeline, const Span& span) {
  if (span.kind != SpanKind::kernel) return false;
  std::string_view name = timeline.name_of(span);
  if (name.starts_with("void ")) name.remove_prefix(name.find(' ') + 1);
  return name.starts_with("nccl") || name.starts_with("rccl") || name.starts_with("mscclKernel");
}

void nest(Timeline& timeline, const std::string& file, std::vector<std::string>& warnings) {
  std::vector<Span>& spans = timeline.spans;
  std::sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) { return starts_before(a, b); });
  clip_overruns(spans, file, warnings);
  OpenSpans calls(spans), modules(spans);
  for (Index i = 0; i < std::ssize(spans); ++i) {
    Span& span = spans[i];
    span.self = span.duration;
    if (span.on_gpu()) continue;
    span.module = modules.round(span);
    if (span.kind == SpanKind::module) {
      modules.open(i, file);
      continue;
    }
    span.parent = calls.round(span);
    if (!span.is_call()) continue;
    calls.open(i, file);
    if (span.parent != none) spans[span.parent].self -= std::min(spans[span.parent].self, span.duration);
  }
  attribute_gpu_work(spans);
  add_up_gpu_time(timeline);
}

void add_up_gpu_time(Timeline& timeline) {
  std::vector<Span>& spans = timeline.spans;
  for (const Span& work : spans) {
    if (!work.on_gpu()) continue;
    for (Index at = work.parent; at != none; at = spans[at].parent) spans[at].gpu += work.duration;
    for (Index at = work.module; at != none; at = spans[at].module) spans[at].gpu += work.duration;
  }
}

}  // namespace opbench::trace
