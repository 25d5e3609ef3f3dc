#include "trace/calls/extract.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "text/error.h"
#include "trace/calls/call_config.h"

namespace opbench::trace {
namespace {

struct DistinctCall {
  const Call* call;
  Json input;
  std::int64_t count = 0;
  Nanoseconds cost{};
};

/// as_strided addresses its input's storage, of which a case has only what the input itself covers.
bool reaches_past_input(const Call& call) {
  const Argument *self = call.find("self"), *size = call.find("size"), *stride = call.find("stride"),
                 *offset = call.find("storage_offset");
  if (!call.op.starts_with("aten::as_strided") || self == nullptr || size == nullptr || stride == nullptr ||
      offset == nullptr)
    return false;
  const auto* tensor = self->value.as<Tensor>();
  const auto* start = offset->value.as<std::int64_t>();
  return tensor != nullptr && (start != nullptr ? *start : 0) >
                                  extent_of(tensor->shape, tensor->known_stride()) -
                                      extent_of(integers_in(size->value), integers_in(stride->value));
}

std::string reason_to_leave_out(const Call& call, const ExtractOptions& options) {
  if (!call.obstacle.empty()) return call.obstacle;
  if (!options.custom_ops && !call.op.starts_with("aten::"))
    return "it needs its library; --custom-ops keeps it";
  return reaches_past_input(call) ? "it views storage beyond its input" : "";
}

/// Both are entries that are equal but for the ranges of their indices.
void widen_ranges(Json& kept, const Json& other) {
  if (kept.contains("value_range") && other.contains("value_range")) {
    Json& range = kept["value_range"];
    range = Json::array(
        {std::min(range[0], other["value_range"][0]), std::max(range[1], other["value_range"][1])});
  } else if (kept.is_array()) {
    for (std::size_t i = 0; i < kept.size(); ++i) widen_ranges(kept[i], other[i]);
  } else if (kept.contains("args")) {
    widen_ranges(kept["args"], other["args"]);
  }
}

/// One line for each case, grouped by operator and overload in the order of their first cases.
std::string config_text(const std::vector<DistinctCall>& distinct) {
  Json operators = Json::object();
  for (const DistinctCall& each : distinct)
    operators[each.call->op][to_line(CallConfig::build(*each.call))].push_back(each.input);
  std::string text = "{";
  for (const auto& [op, overloads] : operators.items()) {
    text += fmt::format("\n  {}: {{\"config\": [", to_line(op));
    for (const auto& [build, inputs] : overloads.items()) {
      text += build == "null" ? "\n    {\"input\": ["
                              : fmt::format("\n    {{\"build\": [{}],\n     \"input\": [", build);
      for (const Json& input : inputs) text += fmt::format("\n      {},", to_line(input));
      text.replace(text.size() - 1, 1, "]},");
    }
    text.replace(text.size() - 1, 1, "]},");
  }
  return text.replace(text.size() - 1, 1, "\n}\n");
}

}  // namespace

Extract extract(const ExecutionTrace& trace, const Step& step, const ExtractOptions& options) {
  const std::vector<Call> calls = top_level_calls(trace, step, {.for_cpu = options.device == "cpu"});
  const CallConfig config{options.device, uses_accelerator(calls)};
  const CallConfig without_ranges{config.device, config.from_accelerator,
                                  [](const Tensor&, Json& json) { json.erase("value_range"); }};
  Extract result{.ops = std::ssize(calls)};
  std::vector<DistinctCall> distinct;
  std::map<std::string, std::size_t> places;
  std::map<std::pair<std::string, std::string>, std::int64_t> left_out, replaced;
  Nanoseconds all_cost{}, covered_cost{};
  for (const Call& call : calls) {
    const Nanoseconds cost = options.costs.empty() ? Nanoseconds(0) : options.costs[call.node];
    all_cost += cost;
    if (const std::string reason = reason_to_leave_out(call, options); !reason.empty()) {
      ++left_out[{call.name, reason}];
      continue;
    }
    if (call.op != call.name) ++replaced[{call.name, call.op}];
    // Calls that differ only in the range of their indices are one case, over the range of all.
    const Json input = config.input(call);
    const auto [place, added] =
        places.try_emplace(call.op + call.schema + to_line(without_ranges.input(call)), distinct.size());
    if (added) distinct.push_back({&call, input});
    DistinctCall& same = distinct[place->second];
    widen_ranges(same.input, input);
    ++same.count;
    same.cost += cost;
  }
  for (const auto& [what, count] : left_out)
    result.warnings.push_back(fmt::format("left out {} ×{}: {}", what.first, count, what.second));
  for (const auto& [what, count] : replaced) {
    result.warnings.push_back(fmt::format(
        "{} ×{} became {}, {}", what.first, count, what.second,
        what.second.ends_with("_math") ? "as it did in the trace" : "which a CPU can run; -d cuda keeps it"));
  }
  if (distinct.empty())
    throw InputError(
        fmt::format("{}: none of its {} top-level calls can become a case", trace.file, calls.size()));

  std::multimap<Nanoseconds, DistinctCall*> by_cost;
  for (DistinctCall& each : distinct) by_cost.emplace(-each.cost, &each);
  std::vector<DistinctCall> kept;
  for (const auto& [rank, each] : by_cost) {
    if (std::ssize(kept) == options.top) break;
    each->input["count"] = each->count;
    if (!options.costs.empty()) each->input["_recorded_us"] = microseconds(each->cost);
    result.covered += each->count;
    covered_cost += each->cost;
    kept.push_back(std::move(*each));
  }
  result.cases = std::ssize(kept);
  if (all_cost.count() > 0) result.cost_share = microseconds(covered_cost) / microseconds(all_cost);
  result.config = config_text(kept);
  return result;
}

std::vector<Nanoseconds> node_costs(const Timeline& timeline, const Link& link) {
  const bool on_gpu = std::ranges::any_of(timeline.spans, &Span::on_gpu);
  std::vector<Nanoseconds> costs(link.span_of.size());
  for (std::size_t i = 0; i < costs.size(); ++i) {
    if (link.span_of[i] == none) continue;
    const Span& span = timeline.spans[link.span_of[i]];
    costs[i] = on_gpu ? span.gpu : span.duration;
  }
  return costs;
}

}  // namespace opbench::trace
