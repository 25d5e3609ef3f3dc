#include "trace/replay/plan.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "trace/calls/call_config.h"

namespace opbench::trace {
namespace {

using protocol::Slot;

class Planner {
 public:
  explicit Planner(bool from_accelerator)
      : config_{"cuda", from_accelerator, [this](const Tensor& tensor, Json& json) {
                  json["name"] = std::to_string(input_slot(tensor));
                }} {}
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  void add(const Call& call, std::int64_t node) {
    protocol::ReplayCall planned{
        .node = node, .name = call.name, .op_name = call.op, .skip = call.obstacle, .cached = call.cached};
    if (call.obstacle.empty()) {
      planned.config = {{"build", CallConfig::build(call)}, {"input", config_.input(call)}};
      for (const Tensor* tensor : tensors_in(call.outputs))
        planned.outputs.push_back(output_slot(*tensor, call));
    }
    // Python fills the tensor that lift_fresh marks, and a skipped call fills its buffers. Neither happens in
    // a replay, so their later readers get made-up values in place of whatever the memory holds.
    if (!call.obstacle.empty() || call.op == "aten::lift_fresh") {
      for (const Argument& argument : call.arguments) {
        for (const Tensor* tensor : tensors_in(argument.value)) {
          const auto memory = memories_.find(tensor->allocation);
          if (memory != memories_.end() && memory->second.unwritten) memories_.erase(memory);
        }
      }
    } else {
      note_writes(call);
    }
    plan_.calls.push_back(std::move(planned));
  }

  protocol::ReplayPlan finish() { return std::move(plan_); }

 private:
  using View = std::tuple<std::int64_t, std::int64_t, Sizes, std::string>;  ///< Id, offset, shape and dtype.

  struct Memory {
    Slot owner = 0;
    std::int64_t block_item_size =
        0;  ///< Not 0 where the owner is a flat block that stands for memory from before the step.
    bool unwritten = false;
    std::map<View, Slot> views;
  };

  static View view_of(const Tensor& tensor) { return {tensor.id, tensor.offset, tensor.shape, tensor.dtype}; }

  Slot new_slot(const Tensor& tensor, std::optional<Slot> owner) {
    const Slot slot = plan_.tensors.size();
    plan_.tensors.push_back({tensor.dtype, tensor.shape, tensor.known_stride(), tensor.offset,
                             config_.stays_on_cpu(tensor), owner.value_or(slot)});
    return slot;
  }

  /// A slot for a tensor that shares a known allocation, or has none because it is empty.
  Slot view_slot(const Tensor& tensor, Memory& memory) {
    const auto known = memory.views.find(view_of(tensor));
    if (known != memory.views.end() &&
        (!tensor.stride || *tensor.stride == plan_.tensors[known->second].stride))
      return known->second;
    if (memory.block_item_size != 0) {
      const std::int64_t bytes =
          (tensor.offset + extent_of(tensor.shape, tensor.known_stride())) * tensor.item_size;
      std::int64_t& length = plan_.tensors[memory.owner].shape[0];
      length = std::max(length, (bytes + memory.block_item_size - 1) / memory.block_item_size);
    }
    return memory.views[view_of(tensor)] =
               new_slot(tensor, tensor.allocation == 0 ? std::nullopt : std::optional(memory.owner));
  }

  Slot input_slot(const Tensor& tensor) {
    const auto [memory, added] = memories_.try_emplace(tensor.allocation);
    if (added && tensor.allocation != 0) {
      memory->second.owner =
          new_slot({.dtype = tensor.dtype, .device = tensor.device, .shape = {0}}, std::nullopt);
      memory->second.block_item_size = std::max<std::int64_t>(tensor.item_size, 1);
    }
    return view_slot(tensor, memory->second);
  }

  Slot output_slot(const Tensor& tensor, const Call& call) {
    const auto [memory, added] = memories_.try_emplace(tensor.allocation);
    if (!added || tensor.allocation == 0) return view_slot(tensor, memory->second);
    memory->second.unwritten = call.op.starts_with("aten::empty") || call.op.starts_with("aten::new_empty");
    return memory->second.views[view_of(tensor)] = memory->second.owner = new_slot(tensor, std::nullopt);
  }

  void note_writes(const Call& call) {
    for (const Argument& argument : call.arguments) {
      if (!argument.written || call.op == "aten::detach_") continue;
      for (const Tensor* tensor : tensors_in(argument.value)) memories_[tensor->allocation].unwritten = false;
    }
  }

  CallConfig config_;
  protocol::ReplayPlan plan_;
  std::map<std::int64_t, Memory> memories_;  ///< By allocation.
};

}  // namespace

protocol::ReplayPlan plan_replay(const ExecutionTrace& trace, const Step& step, bool for_cpu) {
  const std::vector<Call> calls =
      top_level_calls(trace, step, {.for_cpu = for_cpu, .with_saved_tensors = true, .keep_backends = true});
  if (calls.empty()) throw InputError(trace.file + ": there is no operator to replay");
  Planner planner(uses_accelerator(calls));
  for (const Call& call : calls) planner.add(call, trace.nodes[call.node].id);
  return planner.finish();
}

std::uint64_t fingerprint(const ExecutionTrace& trace, const Step& step) {
  const std::vector<Call> calls = top_level_calls(trace, step, {});
  const CallConfig config{"cuda", false, [](const Tensor&, Json& json) { json.erase("value_range"); }};
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
  for (const Call& call : calls) {
    for (const char byte : call.name + to_line(config.input(call)))
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

}  // namespace opbench::trace
