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

/// One collective, as the span that has its time shows it.
struct Transfer {
  Collective call;
  std::string backend;
  std::optional<Nanoseconds> time;
};

std::optional<Transfer> transfer_of(const Timeline& timeline, const Span& span, bool has_kernels) {
  if (is_collective_kernel(timeline, span))
    return Transfer{kernel_collective(timeline, span), "nccl", span.duration};
  if (span.collective == none || span.on_gpu()) return std::nullopt;
  const Collective& call = timeline.collectives[span.collective];
  const std::string& name = timeline.name_of(span);
  if (name.starts_with("gloo:")) return Transfer{call, "gloo", span.duration};
  if (call.peer_memory) {
    const Index outer = timeline.enclosing_op(span);
    if (outer != none && timeline.spans[outer].collective != none) return std::nullopt;
    return Transfer{call, name.substr(0, name.find("::")),
                    span.gpu.count() > 0 ? std::optional(span.gpu) : std::nullopt};
  }
  // The CPU's call only queues the work. It stands for the collective, with no time, where there are no
  // kernels.
  return has_kernels ? std::nullopt : std::optional(Transfer{call});
}

struct Transfers {
  std::int64_t count = 0;
  bool timed = true;
  Nanoseconds time{};
};

}  // namespace

report::Table collective_table(const Timeline& timeline) {
  const bool has_kernels = std::ranges::any_of(
      timeline.spans, [&](const Span& span) { return is_collective_kernel(timeline, span); });
  using Number = std::optional<std::int64_t>;
  std::map<std::tuple<std::string, std::string, Number, Number>, Transfers> rows;
  for (const Span& span : timeline.spans) {
    const auto transfer = transfer_of(timeline, span, has_kernels);
    if (!transfer) continue;
    const std::string name = plain_name(transfer->call.name);
    const bool moves_data = name != "barrier" && name != "wait" && name != "init";
    Transfers& traffic = rows[{name, transfer->backend, transfer->call.group_size,
                               moves_data ? transfer->call.bytes : std::nullopt}];
    ++traffic.count;
    traffic.timed &= timeline.timed && transfer->time;
    traffic.time += transfer->time.value_or(Nanoseconds(0));
  }

  report::Table table{{{"name", "collective"},
                       {"backend", "backend"},
                       {"group_size", "ranks"},
                       {"size_bytes", "size", report::Unit::bytes},
                       {"count", "count"},
                       time_column("total_us", "total"),
                       time_column("mean_us", "mean", report::Role::extra),
                       {"bytes", "bytes", report::Unit::bytes, report::Role::detail},
                       {"algorithm_gb_per_s", "algorithm GB/s", report::Unit::ratio},
                       {"bus_gb_per_s", "bus GB/s", report::Unit::ratio},
                       {"unsized", ""}}};
  for (const auto& [key, traffic] : rows) {
    const auto& [name, backend, group_size, size] = key;
    Number bytes;
    std::optional<double> algorithm, bus;
    if (std::int64_t all = 0; size && !__builtin_mul_overflow(*size, traffic.count, &all)) bytes = all;
    if (bytes && !timeline.from_nodes && traffic.timed && traffic.time.count() > 0)
      algorithm = static_cast<double>(*bytes) / static_cast<double>(traffic.time.count());
    if (const auto factor = bus_factor(name, group_size); factor && algorithm) bus = *factor * *algorithm;
    table.rows.push_back({name, backend, optional_cell(group_size), optional_cell(size), traffic.count,
                          time_cell(traffic.time, traffic.timed),
                          time_cell(traffic.time / traffic.count, traffic.timed), optional_cell(bytes),
                          optional_cell(algorithm), optional_cell(bus), size ? 0 : traffic.count});
  }
  sort_by_size(table, "total_us");
  return table;
}

}  // namespace opbench::trace
