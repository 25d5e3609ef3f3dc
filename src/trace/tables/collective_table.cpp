#include <algorithm>
#include <map>
#include <tuple>

#include "trace/tables/tables.h"

namespace opbench::trace {
namespace {

/// What turns algorithm bandwidth into bus bandwidth, as nccl-tests defines it.
std::optional<double> bus_factor(std::string name, std::optional<std::int64_t> group_size) {
  std::erase(name, '_');
  const auto is = [&](std::string_view prefix) { return name.starts_with(prefix); };
  if (name == "reduce" || is("broadcast") || is("send") || is("recv")) return 1;
  if (!group_size || *group_size < 1) return std::nullopt;
  const double others = 1 - 1 / static_cast<double>(*group_size);
  if (is("allreduce")) return 2 * others;
  if (is("allgather") || is("reducescatter") || is("alltoall") || is("gather") || is("scatter"))
    return others;
  return std::nullopt;
}

/// Labels spell some names differently from the calls' own arguments.
std::string plain_name(const std::string& name) {
  const bool label = name.starts_with("nccl:") || name.starts_with("gloo:");
  const std::string bare = label ? name.substr(5) : name;
  return bare == "all_reduce" ? "allreduce" : bare;
}

bool is_nccl_kernel(const Timeline& timeline, const Span& span) {
  return span.kind == SpanKind::kernel && timeline.name_of(span).starts_with("nccl");
}

/// A kernel's own name misleads (all-to-all runs as SendRecv), so it is the last resort.
Collective kernel_collective(const Timeline& timeline, const Span& kernel) {
  Collective call{.name = timeline.name_of(kernel)};
  if (kernel.collective != none) return timeline.collectives[kernel.collective];
  for (Index at = kernel.parent; at != none; at = timeline.spans[at].parent) {
    const Span& outer = timeline.spans[at];
    if (timeline.name_of(outer).starts_with("nccl:")) call.name = timeline.name_of(outer);
    if (outer.collective == none) continue;
    call = timeline.collectives[outer.collective];
    // A size serves only if this kernel moved all of it. An execution trace knows only the input's size.
    if (outer.gpu != kernel.duration || timeline.from_nodes) call.bytes.reset();
    break;
  }
  return call;
}

struct Traffic {
  std::int64_t count = 0, unsized = 0;
  bool timed = false;
  double bytes = 0;
  Nanoseconds time{}, sized_time{};
};

}  // namespace

report::Table collective_table(const Timeline& timeline) {
  const bool has_kernels =
      std::ranges::any_of(timeline.spans, [&](const Span& span) { return is_nccl_kernel(timeline, span); });
  std::map<std::tuple<std::string, std::string, std::optional<std::int64_t>>, Traffic> rows;
  for (const Span& span : timeline.spans) {
    const bool kernel = is_nccl_kernel(timeline, span);
    const bool gloo = span.collective != none && timeline.name_of(span).starts_with("gloo:");
    // The CPU's call only queues the work. It stands for the collective, with no time, where there are no
    // kernels.
    if (!kernel && !gloo && (has_kernels || span.collective == none)) continue;
    const Collective call =
        kernel ? kernel_collective(timeline, span) : timeline.collectives[span.collective];
    const std::string name = plain_name(call.name);
    Traffic& traffic = rows[{name, gloo ? "gloo" : kernel ? "nccl" : "", call.group_size}];
    ++traffic.count;
    traffic.timed = timeline.timed && (kernel || gloo);
    traffic.time += span.duration;
    if (!call.bytes || name == "barrier" || name == "wait" || name == "init") {
      ++traffic.unsized;
      continue;
    }
    traffic.bytes += static_cast<double>(*call.bytes);
    traffic.sized_time += span.duration;
  }

  report::Table table{{{"name", "collective"},
                       {"backend", "backend"},
                       {"group_size", "ranks"},
                       {"count", "count"},
                       time_column("total_us", "total"),
                       {"bytes", "bytes", report::Unit::bytes},
                       {"algorithm_gb_per_s", "algorithm GB/s", report::Unit::ratio},
                       {"bus_gb_per_s", "bus GB/s", report::Unit::ratio},
                       {"unsized", "without size"}}};
  for (const auto& [key, traffic] : rows) {
    const auto& [name, backend, group_size] = key;
    std::optional<std::int64_t> bytes;
    std::optional<double> algorithm, bus;
    if (traffic.unsized < traffic.count) bytes = static_cast<std::int64_t>(std::min(traffic.bytes, 9e18));
    if (!timeline.from_nodes && traffic.timed && traffic.sized_time.count() > 0)
      algorithm = traffic.bytes / static_cast<double>(traffic.sized_time.count());
    if (const auto factor = bus_factor(name, group_size); factor && algorithm) bus = *factor * *algorithm;
    table.rows.push_back({name, backend, optional_cell(group_size), traffic.count,
                          time_cell(traffic.time, traffic.timed), optional_cell(bytes),
                          optional_cell(algorithm), optional_cell(bus), traffic.unsized});
  }
  sort_rows(table, "total_us");
  return table;
}

}  // namespace opbench::trace
