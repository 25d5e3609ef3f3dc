#include "trace/extract/extract.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <set>

#include "results/replay.h"
#include "spec/case/python_name.h"
#include "text/error.h"
#include "text/strings.h"
#include "trace/calls/call_config.h"
#include "trace/calls/coverage.h"

namespace opbench::trace {
namespace {

struct DistinctCall {
  const Call* call;
  Json input;
  std::vector<Index> nodes;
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
  // A trace is data, and running the config must not run code that it names.
  if (spec::python_name(text::trim(call.op))) return "its name is no operator's";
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

/// One line for each case, grouped by operator and overload in the order of their first cases. The step's
/// times are a note in the first operator, so that every key of the file still names an operator.
std::string config_text(const std::vector<DistinctCall>& distinct, std::optional<spec::RecordedStep> times) {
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
    text.replace(
        text.size() - 1, 1,
        times ? fmt::format("],\n    \"{}\": {}}},", spec::recorded_step_note, to_line(*times)) : "]},");
    times.reset();
  }
  return text.replace(text.size() - 1, 1, "\n}\n");
}

/// Calls that differ only in the range of their indices are one case, over the range of all.
std::vector<DistinctCall> distinct_calls(const std::vector<const Call*>& calls, const CallConfig& config,
                                         const std::vector<Nanoseconds>& costs) {
  const CallConfig without_ranges{config.device, config.from_accelerator,
                                  [](const Tensor&, Json& json) { json.erase("value_range"); }};
  std::vector<DistinctCall> distinct;
  std::map<std::string, std::size_t> places;
  for (const Call* call : calls) {
    const Json input = config.input(*call);
    const auto [place, added] =
        places.try_emplace(call->op + call->schema + to_line(without_ranges.input(*call)), distinct.size());
    if (added) distinct.push_back({call, input});
    DistinctCall& same = distinct[place->second];
    widen_ranges(same.input, input);
    same.nodes.push_back(call->node);
    same.cost += costs[call->node];
  }
  std::ranges::stable_sort(distinct, std::greater(), &DistinctCall::cost);
  return distinct;
}

/// One for each operator that was left out or replaced.
std::vector<std::string> warnings_about(const std::vector<Call>& calls, const ExtractOptions& options) {
  std::map<std::pair<std::string, std::string>, std::int64_t> left_out, replaced;
  std::set<std::string> opened;
  for (const Call& call : calls) {
    if (!call.in_place_of.empty()) opened.insert(call.in_place_of);
    if (const std::string reason = reason_to_leave_out(call, options); !reason.empty()) {
      ++left_out[{call.name, reason}];
    } else if (call.op != call.name) {
      ++replaced[{call.name, call.op}];
    }
  }
  std::vector<std::string> warnings;
  warnings.reserve(left_out.size() + replaced.size() + opened.size());
  for (const auto& [what, count] : left_out)
    warnings.push_back(fmt::format("left out {} ×{}: {}", what.first, count, what.second));
  for (const auto& [what, count] : replaced) {
    warnings.push_back(fmt::format(
        "{} ×{} became {}, {}", what.first, count, what.second,
        what.second.ends_with("_math") ? "as it did in the trace" : "which a CPU can run; -d cuda keeps it"));
  }
  for (const std::string& name : opened)
    warnings.push_back(name + " became the calls inside it, so as to keep the backend that it ran");
  return warnings;
}

}  // namespace

Extract extract(const Recording& recording, const ExtractOptions& options) {
  if (options.top && !recording.timeline)
    throw InputError("--top needs the times of a Kineto trace. Give it after the execution trace");
  const ExecutionTrace& trace = recording.nodes;
  const Step step = choose_step(trace, options.step);
  const std::vector<Call> calls =
      top_level_calls(trace, step, {.for_cpu = options.device == "cpu", .keep_backends = true});
  const std::vector<Nanoseconds> costs = node_costs(recording);
  Extract result{.steps = options.step == "all" ? std::max<std::int64_t>(std::ssize(steps_of(trace)), 1) : 1,
                 .ops = std::ssize(calls),
                 .warnings = warnings_about(calls, options)};

  std::vector<const Call*> runnable;
  std::vector<CallFate> fates;
  for (const Call& call : calls) {
    if (reason_to_leave_out(call, options).empty()) {
      runnable.push_back(&call);
    } else {
      fates.push_back({call.node, cause_of_skip(trace, call.node)});
    }
  }
  if (runnable.empty()) {
    throw InputError(fmt::format("{}: none of its {} top-level calls can become a case{}", trace.file,
                                 calls.size(),
                                 result.warnings.empty() ? "" : ": " + result.warnings.front()));
  }

  std::vector<DistinctCall> kept;
  for (DistinctCall& each : distinct_calls(runnable, {options.device, uses_accelerator(calls)}, costs)) {
    const bool beyond_top = std::ssize(kept) == options.top;
    for (const Index node : each.nodes) fates.push_back({node, beyond_top ? "cases beyond --top" : ""});
    if (beyond_top) continue;
    each.input["count"] = each.nodes.size();
    if (recording.timeline) each.input[spec::recorded_time_note] = microseconds(each.cost);
    result.covered += std::ssize(each.nodes);
    kept.push_back(std::move(each));
  }
  result.cases = std::ssize(kept);
  result.times = account_for(recording, step, fates);
  result.config = config_text(kept, result.times);
  return result;
}

void write_extract_summary(std::ostream& out, const Extract& result, report::Format format) {
  std::optional<double> share;
  if (result.times && result.times->recorded_us > 0)
    share = result.times->covered_us / result.times->recorded_us;
  if (format == report::Format::json) {
    Json summary = {{"steps", result.steps},
                    {"ops", result.ops},
                    {"covered", result.covered},
                    {"cases", result.cases},
                    {"time_share", share ? Json(*share) : Json()}};
    summary.update(results::coverage_fields(result.times));
    out << to_line(summary) << '\n';
    return;
  }
  const auto time = [&](double spec::RecordedStep::* field) {
    return result.times ? report::Cell(*result.times.*field) : report::Cell();
  };
  report::write_record(out,
                       {{{"steps", "steps counted"},
                         {"ops", "calls"},
                         {"covered", "calls in cases"},
                         {"cases", "cases"},
                         {"time_share", ""},
                         {"recorded_us", ""},
                         {"covered_us", ""}},
                        {{result.steps, result.ops, result.covered, result.cases,
                          share ? report::Cell(*share) : report::Cell(),
                          time(&spec::RecordedStep::recorded_us), time(&spec::RecordedStep::covered_us)}}},
                       format);
  if (result.times && format != report::Format::csv)
    write_coverage(out, *result.times, "covered by the cases", format);
}

}  // namespace opbench::trace
