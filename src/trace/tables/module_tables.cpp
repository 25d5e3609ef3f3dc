// The tables by module. A backward operator lies outside every module, so it takes its forward operator's.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "trace/tables/tables.h"

namespace opbench::trace {
namespace {

bool begins_a_node(const std::string& name) {
  return name.starts_with("autograd::engine::evaluate_function");
}

/// Finds the forward operator of each autograd node.
class ForwardOps {
 public:
  explicit ForwardOps(const Timeline& timeline) : spans_(timeline.spans), node_of_(spans_.size(), none) {
    for (Index i = 0; i < std::ssize(spans_); ++i) {
      const Span& span = spans_[i];
      if (!span.is_call()) continue;
      if (span.parent != none) node_of_[i] = node_of_[span.parent];
      // A checkpoint's node runs modules forward again, and then autograd nodes of their own.
      if (node_of_[i] != none && span.module != none && spans_[span.module].start > spans_[node_of_[i]].start)
        node_of_[i] = none;
      if (span.backward && (node_of_[i] == none || begins_a_node(timeline.name_of(span)))) node_of_[i] = i;
      // Several operators can share a number. The last of them made the node.
      if (node_of_[i] == none && span.sequence >= 0) by_sequence_[{span.sequence, span.start}] = i;
    }
    for (const auto& [id, flow] : timeline.backward_flows) {
      const Index forward = op_at(flow.from), backward = op_at(flow.to);
      if (forward != none && backward != none) by_flow_[node_of_[backward]] = forward;
    }
  }

  /// The autograd node round a span, or the span itself if it is one.
  Index node_of(Index span) const { return node_of_[span]; }

  Index module_of(Index node) const {
    // Each thread counts its own sequence numbers, so a flow is the better evidence.
    if (const auto flow = by_flow_.find(node); flow != by_flow_.end()) return spans_[flow->second].module;
    auto latest = by_sequence_.upper_bound({spans_[node].sequence, spans_[node].start});
    if (latest == by_sequence_.begin()) return none;
    --latest;
    return latest->first.first == spans_[node].sequence ? spans_[latest->second].module : none;
  }

 private:
  Index op_at(const std::optional<Flow::End>& end) const {
    if (!end) return none;
    const auto place = [](const Span& span) { return std::pair(span.thread, span.start); };
    const std::pair wanted(end->thread, end->time);
    for (auto at = std::ranges::lower_bound(spans_, wanted, {}, place);
         at != spans_.end() && place(*at) == wanted; ++at) {
      if (at->kind == SpanKind::op) return static_cast<Index>(at - spans_.begin());
    }
    return none;
  }

  const std::vector<Span>& spans_;
  std::vector<Index> node_of_;
  std::map<std::pair<std::int64_t, Nanoseconds>, Index> by_sequence_;
  std::map<Index, Index> by_flow_;
};

struct TimeSpent {
  std::int64_t count = 0;
  Nanoseconds time{}, gpu{};

  void add(const Span& span) {
    ++count;
    time += span.duration;
    gpu += span.gpu;
  }
};

struct ModulePass {
  TimeSpent whole;
  std::map<std::string_view, TimeSpent> ops;  ///< Those directly inside, and not in a submodule.
};

struct ModuleCosts {
  std::string name, parent, callers, type;
  ModulePass forward, backward;
};

/// Gives the module spans that share a row one number, from 1. Row 0 is for what is outside all modules.
struct ModuleRows {
  std::vector<ModuleCosts> rows{1};
  std::vector<std::size_t> row_of;  ///< By span.

  ModuleCosts& operator[](Index module) { return rows[module == none ? 0 : row_of[module]]; }
};

enum class ModuleGrouping { by_instance, by_class };

/// An instance has a row for each chain of callers, so that a shared module lies under each of them.
ModuleRows module_rows(const Timeline& timeline, ModuleGrouping grouping) {
  ModuleRows modules{.row_of = std::vector<std::size_t>(timeline.spans.size())};
  std::map<std::pair<std::size_t, NameId>, std::size_t> numbers;
  for (Index i = 0; i < std::ssize(timeline.spans); ++i) {
    const Span& span = timeline.spans[i];
    if (span.kind != SpanKind::module) continue;
    const bool by_class = grouping == ModuleGrouping::by_class;
    const std::size_t caller = by_class || span.module == none ? 0 : modules.row_of[span.module];
    const NameId name = by_class ? span.details : span.name;
    const auto [known, added] = numbers.try_emplace({caller, name}, modules.rows.size());
    modules.row_of[i] = known->second;
    if (!added) continue;
    const ModuleCosts& outer = modules.rows[caller];
    modules.rows.push_back({timeline.names[name], outer.name,
                            outer.callers.empty() ? outer.name : outer.callers + " > " + outer.name,
                            timeline.names[span.details]});
  }
  return modules;
}

std::vector<ModuleCosts> module_costs(const Timeline& timeline, ModuleGrouping grouping) {
  const std::vector<Span>& spans = timeline.spans;
  ModuleRows modules = module_rows(timeline, grouping);
  if (modules.rows.size() == 1) return {};
  // A Sequential inside a Sequential is already part of its class's time.
  const auto is_outermost = [&](Index module) {
    Index at = spans[module].module;
    while (at != none && modules.row_of[at] != modules.row_of[module]) at = spans[at].module;
    return at == none;
  };
  const ForwardOps forward_ops(timeline);
  for (Index i = 0; i < std::ssize(spans); ++i) {
    const Span& span = spans[i];
    if (span.kind == SpanKind::module) modules[i].forward.whole.add(is_outermost(i) ? span : Span());
    if (span.kind != SpanKind::op) continue;
    const Index node = forward_ops.node_of(i), outer = timeline.enclosing_op(span);
    if (node == i) {
      for (Index at = forward_ops.module_of(i); at != none; at = spans[at].module) {
        if (is_outermost(at)) modules[at].backward.whole.add(span);
      }
    } else if (node != none) {
      if (!span.backward && (outer == none || spans[outer].backward)) {
        modules[forward_ops.module_of(node)].backward.ops[timeline.name_of(span)].add(span);
      }
    } else if (outer == none || spans[outer].module != span.module) {
      modules[span.module].forward.ops[timeline.name_of(span)].add(span);
    }
  }
  return std::move(modules.rows);
}

std::string op_list(const ModulePass& pass) {
  std::multimap<Nanoseconds, std::string> by_cost;
  for (const auto& [op, cost] : pass.ops) by_cost.emplace(-cost.time, fmt::format("{} ×{}", op, cost.count));
  std::string list;
  for (const auto& [cost, entry] : by_cost) list += (list.empty() ? "" : ", ") + entry;
  return list;
}

report::Table table_of_modules(const Timeline& timeline, ModuleGrouping grouping) {
  const bool has_gpu = std::ranges::any_of(timeline.spans, &Span::on_gpu);
  report::Table table{{{"name", grouping == ModuleGrouping::by_class ? "class" : "module"},
                       {"class", "class", report::Unit::plain, report::Role::detail},
                       {"parent", "inside", report::Unit::plain, report::Role::extra},
                       {"callers", ""},
                       {"count", "count"},
                       time_column("total_us", "forward"),
                       time_column("backward_us", "backward"),
                       time_column("gpu_us", "forward GPU"),
                       time_column("backward_gpu_us", "backward GPU"),
                       {"forward_ops", "forward operators", report::Unit::plain, report::Role::remark},
                       {"backward_ops", "backward operators", report::Unit::plain, report::Role::remark}}};
  for (const ModuleCosts& module : module_costs(timeline, grouping)) {
    const TimeSpent &forward = module.forward.whole, &backward = module.backward.whole;
    if (forward.count == 0) continue;
    table.rows.push_back({module.name, module.type, module.parent, module.callers, forward.count,
                          time_cell(forward.time), time_cell(backward.time), time_cell(forward.gpu, has_gpu),
                          time_cell(backward.gpu, has_gpu), op_list(module.forward),
                          op_list(module.backward)});
  }
  sort_by_size(table, "total_us");
  return table;
}

}  // namespace

report::Table module_table(const Timeline& timeline) {
  return table_of_modules(timeline, ModuleGrouping::by_instance);
}

report::Table module_class_table(const Timeline& timeline) {
  return without(table_of_modules(timeline, ModuleGrouping::by_class), {"class", "parent", "callers"});
}

report::Table module_op_table(const Timeline& timeline) {
  const bool has_gpu = std::ranges::any_of(timeline.spans, &Span::on_gpu);
  report::Table table{{{"name", "operator"},
                       {"module", "module"},
                       {"callers", ""},
                       {"pass", "pass"},
                       {"count", "count"},
                       time_column("total_us", "total"),
                       time_column("gpu_us", "GPU")}};
  for (const ModuleCosts& module : module_costs(timeline, ModuleGrouping::by_instance)) {
    const std::string& name = module.name;
    for (const ModulePass* pass : {&module.forward, &module.backward}) {
      // Outside modules, a loss and an optimizer look alike.
      const std::string pass_name = pass == &module.backward ? "backward"
                                    : name.empty()           ? "other"
                                                             : "forward";
      for (const auto& [op, cost] : pass->ops) {
        table.rows.push_back({std::string(op), name.empty() ? "(none)" : name, module.callers, pass_name,
                              cost.count, time_cell(cost.time), time_cell(cost.gpu, has_gpu)});
      }
    }
  }
  sort_by_size(table, "total_us");
  return table;
}

}  // namespace opbench::trace
