#include "trace/calls/calls.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "spec/case/dtype.h"
#include "trace/calls/inner_calls.h"
#include "trace/calls/schema.h"

namespace opbench::trace {
namespace {

/// Pairs recorded values with the parameters of their schema.
std::vector<Argument> name_arguments(std::string_view schema, Values values, std::string& obstacle) {
  if (schema.empty()) obstacle = "no operator of this worker fits its arguments; --load adds a library";
  std::vector<Argument> arguments;
  for (const Parameter& parameter : parameters_of(schema)) {
    if (arguments.size() == values.size()) {
      obstacle = "the trace lacks some of its inputs, as it does for sparse CSR tensors";
      break;
    }
    arguments.push_back(
        {std::string(parameter.name), std::move(values[arguments.size()]), parameter.is_written()});
  }
  return arguments;
}

std::string obstacle_in(const Value& value) {
  if (const auto* lost = value.as<Lost>();
      lost != nullptr && lost->type != "Generator" && lost->type != "ComplexDouble") {
    return "the trace does not hold its value of type " + lost->type;
  }
  if (const auto* tensor = value.as<Tensor>()) {
    const spec::Dtype* dtype = spec::find_dtype(tensor->dtype);
    if (dtype == nullptr || dtype->kind == spec::Dtype::Kind::other)
      return "a tensor of dtype " + tensor->dtype + " cannot be made";
    if (tensor->device.empty()) return "an input has no plain storage, as a sparse tensor has none";
    if (tensor->device == "meta") return "an input is on the meta device";
  }
  if (const auto* items = value.as<Values>()) {
    constexpr std::size_t longest_recorded = 4097;
    if (items->size() >= longest_recorded) return "a list is too long for the trace to hold all of it";
    for (const Value& item : *items) {
      if (std::string obstacle = obstacle_in(item); !obstacle.empty()) return obstacle;
    }
  }
  return {};
}

/// A trace keeps six decimals, so it has 0 for a small epsilon, and 0 / 0 would spread NaN through a replay.
void restore_epsilon(Argument& argument) {
  const auto* real = argument.value.as<double>();
  if (real != nullptr && *real == 0 && (argument.name == "eps" || argument.name == "epsilon"))
    argument.value = {1e-8};
}

/// `x[mask] = values` needs a row for each true in the mask, whose data is lost. One row fits any mask.
void broadcast_masked_values(Call& call) {
  if (call.op.find("index_put") == std::string::npos || call.arguments.size() < 3) return;
  const auto* self = call.arguments[0].value.as<Tensor>();
  const auto* indices = call.arguments[1].value.as<Values>();
  auto* values = std::get_if<Tensor>(&call.arguments[2].value.content);
  if (self == nullptr || indices == nullptr || values == nullptr || tensors_in(*indices).size() != 1) return;
  const auto mask =
      std::ranges::find_if(*indices, [](const Value& index) { return index.as<Tensor>() != nullptr; });
  if (mask == indices->end() || mask->as<Tensor>()->dtype != "bool") return;
  const auto dims_after =
      std::ssize(self->shape) - (mask - indices->begin()) - std::ssize(mask->as<Tensor>()->shape);
  const auto rows = std::ssize(values->shape) - dims_after - 1;
  if (dims_after < 0 || rows < 0) return;
  values->stride = values->known_stride();
  values->shape[rows] = 1;
}

bool returns_saved_tensors(std::string_view name, bool for_cpu) {
  constexpr std::array names{"aten::max_pool2d_with_indices", "aten::max_pool3d_with_indices",
                             "aten::_batch_norm_impl_index",  "aten::native_layer_norm",
                             "aten::native_group_norm",       "aten::_embedding_bag"};
  return std::ranges::count(names, name) > 0 ||
         (for_cpu && name == "aten::_scaled_dot_product_flash_attention_for_cpu");
}

/// Follows one step's calls, and tells apart the allocations and tensors that take turns at an address.
class CallBuilder {
 public:
  CallBuilder(const ExecutionTrace& trace, const CallOptions& options, bool library_in_use)
      : trace_(trace), options_(options), library_in_use_(library_in_use) {}

  /// Adds the operator's call, or else those inside it.
  void add(const OperatorTree& tree, std::vector<Call>& calls) {
    const bool autocast = ran_under_autocast(trace_, tree);
    if (!autocast &&
        !(options_.keep_backends && ran_a_chosen_backend(trace_, tree, options_.for_cpu, library_in_use_))) {
      calls.push_back(build(tree.node, tree.inner));
      return;
    }
    const std::size_t first = calls.size();
    for (const OperatorTree& branch : branches_of(trace_, tree)) add(branch, calls);
    for (Call& call : std::span(calls).subspan(first)) {
      if (autocast) {
        call.cached = is_cached_cast(call);
      } else {
        call.in_place_of = trace_.name_of(trace_.nodes[tree.node]);
      }
    }
  }

 private:
  /// Autocast caches its casts of float32 parameters, which a trace shows only as tensors from before the
  /// step.
  bool is_cached_cast(const Call& call) const {
    const Tensor* source =
        call.op == "aten::to" && !call.arguments.empty() ? call.arguments[0].value.as<Tensor>() : nullptr;
    return source != nullptr && source->dtype == "float32" && from_before_step_.contains(source->allocation);
  }

  Call build(Index index, const std::vector<Index>& inner) {
    const Node& recorded = trace_.nodes[index];
    const Node& node = trace_.nodes[options_.with_saved_tensors ? fullest(index, inner) : index];
    Call call{index, trace_.name_of(recorded), trace_.name_of(node), trace_.names[node.schema]};
    Values inputs = inputs_of(trace_, node);
    if (node.kind == NodeKind::triton) {
      call.obstacle = "a Triton kernel needs its Python source";
      for (Value& value : inputs) call.arguments.push_back({"", std::move(value)});
    } else {
      call.arguments = name_arguments(call.schema, std::move(inputs), call.obstacle);
    }
    if (is_collective(call.name)) call.obstacle = "a collective needs its process group";

    std::set<std::int64_t> input_storages;
    for (Argument& argument : call.arguments) {
      unwrap_number(call.op, argument);
      restore_epsilon(argument);
      if (call.obstacle.empty()) call.obstacle = obstacle_in(argument.value);
      for (Tensor* tensor : tensors_in(argument.value)) {
        place(*tensor);
        if (tensor->elements > 0) input_storages.insert(tensor->storage);
      }
    }
    call.allocations.first = next_allocation_;
    for (const Index i : inner) note_outputs(trace_.nodes[i], input_storages, call.allocations.first);
    note_outputs(recorded, input_storages, call.allocations.first);
    call.outputs = outputs_of(trace_, node);
    for (Tensor* tensor : tensors_in(call.outputs)) {
      place(*tensor);
      if (tensor->shape.empty()) real_scalars_.insert({tensor->id, tensor->allocation});
    }
    call.allocations.second = next_allocation_;
    broadcast_masked_values(call);
    keep_recorded_kernels(call, [&](std::string_view name) {
      return std::ranges::any_of(inner, [&](Index i) { return trace_.name_of(trace_.nodes[i]) == name; });
    });
    if (options_.for_cpu) adapt_to_cpu(call);
    return call;
  }

  /// An inner operator that does the same work on the same tensors and returns more, or else the outer one.
  Index fullest(Index index, const std::vector<Index>& inner) const {
    const auto found = std::ranges::find_if(inner, [&](Index i) {
      return returns_saved_tensors(trace_.name_of(trace_.nodes[i]), options_.for_cpu);
    });
    if (found == inner.end()) return index;
    const Node &outer = trace_.nodes[index], &node = trace_.nodes[*found];
    const auto ids = [](const Values& values) {
      std::vector<std::int64_t> list;
      for (const Tensor* tensor : tensors_in(values)) list.push_back(tensor->id);
      return list;
    };
    const auto results = ids(outputs_of(trace_, outer)), fuller = ids(outputs_of(trace_, node));
    const bool same_results = !results.empty() && results.size() < fuller.size() && results[0] == fuller[0];
    return same_results && ids(inputs_of(trace_, node)) == ids(inputs_of(trace_, outer)) ? *found : index;
  }

  /// The 0.5 in `x * 0.5` is recorded as a tensor that nothing made, with no value. It must stay a number,
  /// since a real tensor would promote the result's dtype.
  void unwrap_number(const std::string& op, Argument& argument) const {
    const auto* tensor = argument.value.as<Tensor>();
    if (tensor == nullptr || !tensor->shape.empty() || tensor->device != "cpu") return;
    if (argument.name != "other" && argument.name != "src") return;
    const auto allocation = allocations_.find(tensor->storage);
    if (allocation != allocations_.end() && real_scalars_.contains({tensor->id, allocation->second})) return;
    const bool adds =
        op.starts_with("aten::add") || op.starts_with("aten::sub");  // Indices must stay in range.
    const std::string dtype = tensor->dtype;
    if (dtype == "float64") argument.value = {1.0};
    if (dtype == "int64") argument.value = {std::int64_t{adds ? 0 : 1}};
    if (dtype == "complex128") argument.value = {Lost{"ComplexDouble"}};
  }

  /// An output that shares no input's storage lies in a new allocation, whatever had that address before.
  void note_outputs(const Node& node, const std::set<std::int64_t>& input_storages, std::int64_t call_start) {
    Values outputs = outputs_of(trace_, node);
    for (Tensor* tensor : tensors_in(outputs)) {
      const auto known = allocations_.find(tensor->storage);
      const bool made_in_this_call = known != allocations_.end() && known->second >= call_start;
      if (tensor->elements > 0 && !input_storages.contains(tensor->storage) && !made_in_this_call) {
        allocations_[tensor->storage] = next_allocation_++;
      }
      if (tensor->stride || trace_.name_of(node) != "aten::as_strided") continue;
      // Before schema 1.1.1 only this operator's arguments tell how a view is laid out.
      const Values inputs = inputs_of(trace_, node);
      place(*tensor);
      if (inputs.size() > 2)
        layouts_[{tensor->id, tensor->allocation}] = {tensor->shape, integers_in(inputs[2])};
    }
  }

  void place(Tensor& tensor) {
    if (tensor.elements == 0) return;  // All empty tensors share one address, and no memory.
    const auto [known, added] = allocations_.try_emplace(tensor.storage, next_allocation_);
    if (added) from_before_step_.insert(next_allocation_++);
    tensor.allocation = known->second;
    const auto layout = layouts_.find({tensor.id, tensor.allocation});
    if (tensor.stride || layout == layouts_.end()) return;
    const auto& [shape, stride] = layout->second;
    if (shape == tensor.shape && stride.size() == shape.size()) tensor.stride = stride;
  }

  using Identity = std::pair<std::int64_t, std::int64_t>;  ///< A tensor's id and its allocation.

  const ExecutionTrace& trace_;
  const CallOptions& options_;
  bool library_in_use_;
  std::set<std::int64_t> from_before_step_;                     ///< Allocations that no call made.
  std::unordered_map<std::int64_t, std::int64_t> allocations_;  ///< The latest at each storage id.
  std::int64_t next_allocation_ = 1;
  std::map<Identity, std::pair<Sizes, Sizes>> layouts_;
  std::set<Identity> real_scalars_;
};

}  // namespace

const Argument* Call::find(std::string_view argument) const {
  const auto found = std::ranges::find(arguments, argument, &Argument::name);
  return found == arguments.end() ? nullptr : &*found;
}

std::vector<Call> top_level_calls(const ExecutionTrace& trace, const Step& step, const CallOptions& options) {
  std::unordered_map<Index, std::vector<Index>> inner;
  std::set<Index> graphs_with_triton;
  bool library_in_use = false;
  for (Index i = 0; i < std::ssize(trace.nodes); ++i) {
    const Node& node = trace.nodes[i];
    if (node.kind == NodeKind::triton) graphs_with_triton.insert(node.parent);
    if (node.kind != NodeKind::op || node.outer_op < step.first || node.outer_op >= step.past) continue;
    inner[node.outer_op].push_back(i);
    library_in_use |= is_library_convolution(trace.name_of(node));
  }
  CallBuilder builder(trace, options, library_in_use);
  std::vector<Call> calls;
  for (Index i = step.first; i < step.past; ++i) {
    const Node& node = trace.nodes[i];
    if (node.outer_op != none) continue;
    if (node.kind == NodeKind::op || node.kind == NodeKind::triton) {
      builder.add({i, std::move(inner[i])}, calls);
    } else if (is_compiled_graph(trace.name_of(node)) && !graphs_with_triton.contains(i)) {
      // Inductor's C++ kernels leave no node, so the label round them stands for them.
      calls.push_back({.node = i,
                       .name = "CompiledFxGraph",
                       .obstacle = "a trace does not hold the kernels that torch.compile fused"});
    }
  }
  return calls;
}

bool is_collective(std::string_view name) {
  const std::string_view library = name.substr(0, name.find("::"));
  return library.find("c10d") != std::string_view::npos || library == "symm_mem" || library == "_C_custom_ar";
}

bool uses_accelerator(const std::vector<Call>& calls) {
  const auto holds_one = [](const auto& values) {
    return std::ranges::any_of(tensors_in(values), &Tensor::on_accelerator);
  };
  return std::ranges::any_of(calls, [&](const Call& call) {
    return holds_one(call.outputs) || std::ranges::any_of(call.arguments, holds_one, &Argument::value);
  });
}

}  // namespace opbench::trace
