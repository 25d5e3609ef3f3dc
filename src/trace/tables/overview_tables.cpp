// The tables of one row: what a trace holds, and its total time.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "text/strings.h"
#include "trace/tables/tables.h"

namespace opbench::trace {
namespace {

Nanoseconds wall_time(const Timeline& timeline) {
  if (timeline.spans.empty()) return {};
  Nanoseconds first = Nanoseconds::max(), last = Nanoseconds::min();
  bool from_zero = false;
  for (const Span& span : timeline.spans) {
    from_zero |= span.start.count() == 0;
    if (span.start.count() != 0) first = std::min(first, span.start);
    last = std::max(last, span.end());
  }
  // Kineto writes 0 for a start that it lost. A true 0 is close to the other starts.
  const bool true_zero = from_zero && (first == Nanoseconds::max() ||
                                       first <= std::max<Nanoseconds>(last - first, std::chrono::seconds(1)));
  return last - (true_zero ? std::min(first, Nanoseconds(0)) : first);
}

/// Without a last one that holds no operator: a loop's final `step()` begins a step that never runs.
std::vector<const Span*> step_spans(const Timeline& timeline) {
  std::vector<const Span*> steps;
  for (const Span& span : timeline.spans) {
    if (span.is_call() && is_step_label(timeline.name_of(span))) steps.push_back(&span);
  }
  if (steps.size() < 2) return steps;
  const auto work_follows = [&](const Span& span) {
    return span.kind == SpanKind::op &&
           (timeline.timed ? span.end() > steps.back()->start : &span > steps.back());
  };
  if (std::ranges::none_of(timeline.spans, work_follows)) steps.pop_back();
  return steps;
}

/// A row under construction, in which each cell is given beside its column.
struct RowBuilder {
  report::Table table{.rows = {{}}};

  void add(report::Column column, report::Cell cell) {
    table.columns.push_back(std::move(column));
    table.rows[0].push_back(std::move(cell));
  }
};

struct Contents {
  std::string kind;
  std::optional<std::string> schema, categories, device, backend;
  std::optional<std::int64_t> nodes, orphans, events, world_size;
  std::optional<double> wall_us;
  std::int64_t ops = 0, top_level_ops = 0, steps = 0, threads = 0, kernels = 0;
};

Contents contents_of(const ExecutionTrace& trace) {
  Contents contents{.kind = "execution trace",
                    .schema = trace.schema,
                    .nodes = std::ssize(trace.nodes),
                    .orphans = trace.orphans};
  std::set<std::int64_t> threads;
  for (const Node& node : trace.nodes) {
    contents.ops += node.kind == NodeKind::op;
    contents.top_level_ops += node.is_top_level_op();
    contents.kernels += node.kind == NodeKind::kernel;
    if (node.timed) contents.kind = "linked execution trace";
    if (node.kind != NodeKind::root) threads.insert(node.thread);
  }
  contents.threads = std::ssize(threads);
  contents.steps = std::ssize(steps_of(trace));
  return contents;
}

Contents contents_of(const Timeline& timeline) {
  Contents contents{.kind = "Kineto trace",
                    .events = 0,
                    .world_size = timeline.world_size,
                    .wall_us = microseconds(wall_time(timeline))};
  std::vector<std::string> categories;
  for (const auto& [category, count] : timeline.events_by_category) {
    *contents.events += count;
    categories.push_back(fmt::format("{} {}", category.empty() ? "none" : category, count));
  }
  contents.categories = text::join(categories, ", ");
  if (!timeline.device.empty()) contents.device = timeline.device;
  if (!timeline.backend.empty()) contents.backend = timeline.backend;
  std::set<std::uint32_t> threads;
  for (const Span& span : timeline.spans) {
    contents.ops += span.kind == SpanKind::op;
    contents.top_level_ops += span.kind == SpanKind::op && timeline.enclosing_op(span) == none;
    contents.kernels += span.kind == SpanKind::kernel;
    if (span.is_call()) threads.insert(span.thread);
  }
  contents.threads = std::ssize(threads);
  contents.steps = count_steps(timeline);
  return contents;
}

}  // namespace

std::int64_t count_steps(const Timeline& timeline) { return std::ssize(step_spans(timeline)); }

report::Table info_table(const Trace& trace) {
  const Contents c = std::visit([](const auto& content) { return contents_of(content); }, trace.content);
  RowBuilder record;
  record.add({"file", "file"}, trace.file);
  record.add({"kind", "kind"}, c.kind);
  record.add({"schema", "schema"}, optional_cell(c.schema));
  record.add({"rank", "rank"}, trace.rank);
  record.add({"world_size", "world size"}, optional_cell(c.world_size));
  record.add({"backend", "backend"}, optional_cell(c.backend));
  record.add({"device", "device"}, optional_cell(c.device));
  record.add({"nodes", "nodes"}, optional_cell(c.nodes));
  record.add({"events", "events"}, optional_cell(c.events));
  record.add({"ops", "operators"}, c.ops);
  record.add({"top_level_ops", "top-level operators"}, c.top_level_ops);
  record.add({"orphans", "orphans"}, optional_cell(c.orphans));
  record.add({"kernels", "kernels"}, c.kernels);
  record.add({"threads", "threads"}, c.threads);
  record.add({"steps", "steps"}, c.steps);
  record.add(time_column("total_us", "total time"), optional_cell(c.wall_us));
  record.add({"categories", "categories"}, optional_cell(c.categories));
  return std::move(record.table);
}

report::Table total_table(const Timeline& timeline) {
  Nanoseconds ops{}, kernels{}, steps{};
  std::vector<Interval> gpu_work;
  for (const Span& span : timeline.spans) {
    if (span.kind == SpanKind::op && timeline.enclosing_op(span) == none) ops += span.duration;
    if (span.kind == SpanKind::kernel) kernels += span.duration;
    if (span.on_gpu()) gpu_work.emplace_back(span.start, span.end());
  }
  for (const Span* step : step_spans(timeline)) steps += step->duration;
  const std::int64_t step_count = count_steps(timeline);
  const bool has_gpu = !gpu_work.empty();
  RowBuilder record;
  record.add({"name", ""}, std::string("total"));
  record.add(time_column("total_us", "total time"), time_cell(wall_time(timeline), timeline.timed));
  record.add({"count", "steps"}, step_count);
  record.add(time_column("step_us", "mean step"),
             time_cell(steps / std::max<std::int64_t>(step_count, 1), timeline.timed && step_count > 0));
  record.add(time_column("op_us", "in operators"), time_cell(ops, timeline.timed));
  record.add(time_column("kernel_us", "in kernels"), time_cell(kernels, has_gpu));
  record.add(time_column("gpu_busy_us", "GPU busy"), time_cell(union_length(std::move(gpu_work)), has_gpu));
  return std::move(record.table);
}

}  // namespace opbench::trace
