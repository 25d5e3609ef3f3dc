#include "trace/calls/inner_calls.h"

#include <algorithm>
#include <initializer_list>

#include "trace/read/values.h"

namespace opbench::trace {
namespace {

Index nearest_operator_round(const ExecutionTrace& trace, Index node) {
  Index at = trace.nodes[node].parent;
  while (at != none && trace.nodes[at].kind != NodeKind::op) at = trace.nodes[at].parent;
  return at;
}

/// Autocast changes the dtypes of tensors, or gives an operator such as softmax a dtype in place of None.
bool differ_only_in_dtypes(const Values& before, const Values& after) {
  if (shapes_text(before) != shapes_text(after)) return false;
  const auto kind = [](const Value& value) { return value.content.index(); };
  return !std::ranges::equal(tensors_in(before), tensors_in(after), {}, &Tensor::dtype, &Tensor::dtype) ||
         !std::ranges::equal(before, after, {}, kind, kind);
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// PyTorch itself passes oneDNN over for many 1x1 convolutions, and will do so again.
bool is_pointwise_convolution(std::string_view name, const Values& inputs) {
  const std::size_t position = name.ends_with("_backward") ? 2 : 1;
  const Tensor* weight = position < inputs.size() ? inputs[position].as<Tensor>() : nullptr;
  return weight != nullptr && weight->shape.size() > 2 &&
         std::all_of(weight->shape.begin() + 2, weight->shape.end(),
                     [](std::int64_t size) { return size == 1; });
}

}  // namespace

bool OperatorTree::ran(const ExecutionTrace& trace, std::string_view prefix) const {
  return std::ranges::any_of(inner,
                             [&](Index i) { return trace.name_of(trace.nodes[i]).starts_with(prefix); });
}

std::vector<OperatorTree> branches_of(const ExecutionTrace& trace, const OperatorTree& tree) {
  std::vector<OperatorTree> branches;
  for (const Index i : tree.inner) {
    if (nearest_operator_round(trace, i) == tree.node) {
      branches.push_back({i});
    } else if (!branches.empty()) {
      branches.back().inner.push_back(i);
    }
  }
  return branches;
}

bool ran_under_autocast(const ExecutionTrace& trace, const OperatorTree& tree) {
  // One of PyTorch's composites, such as einsum, may leave the casts to the operators that it calls.
  const bool from_aten = trace.name_of(trace.nodes[tree.node]).starts_with("aten::");
  return std::ranges::any_of(tree.inner, [&](Index i) {
    const Node &again = trace.nodes[i], &first = trace.nodes[again.parent];
    if (again.schema == 0 || again.schema != first.schema || (!from_aten && again.parent != tree.node))
      return false;
    const bool in_place = trace.names[again.schema].find('!') != std::string::npos;
    return !in_place && differ_only_in_dtypes(inputs_of(trace, first), inputs_of(trace, again));
  });
}

bool ran_a_chosen_backend(const ExecutionTrace& trace, const OperatorTree& tree, bool for_cpu,
                          bool library_in_use) {
  const std::string& name = trace.name_of(trace.nodes[tree.node]);
  const auto ran = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return tree.ran(trace, prefix); });
  };
  const bool convolution = starts_with_any(name, {"aten::conv", "aten::_convolution"});
  bool chosen = false;
  if (convolution) {
    chosen = ran({"aten::_slow_conv", "aten::slow_conv", "aten::_nnpack_spatial", "aten::_conv_depthwise"});
  } else if (name == "aten::lstm" ||
             (!for_cpu && (name == "aten::gru" || name == "aten::rnn_tanh" || name == "aten::rnn_relu"))) {
    chosen = ran({"aten::linear", "aten::matmul"});
  } else if (!for_cpu && (name == "aten::batch_norm" || name == "aten::_batch_norm_impl_index")) {
    chosen = ran({"aten::native_batch_norm"});
  } else if (!for_cpu && name == "aten::scaled_dot_product_attention") {
    chosen = ran({"aten::_scaled_dot_product_flash", "aten::_scaled_dot_product_efficient",
                  "aten::_scaled_dot_product_cudnn"});
  }
  if (!chosen) return false;
  const Values inputs = inputs_of(trace, trace.nodes[tree.node]);
  // A backend of one kind of device says nothing about another kind.
  if (std::ranges::any_of(tensors_in(inputs), &Tensor::on_accelerator) == for_cpu) return false;
  return !(convolution && library_in_use && is_pointwise_convolution(name, inputs));
}

bool is_library_convolution(std::string_view name) {
  return starts_with_any(name,
                         {"aten::mkldnn_convolution", "aten::cudnn_convolution", "aten::miopen_convolution"});
}

}  // namespace opbench::trace
