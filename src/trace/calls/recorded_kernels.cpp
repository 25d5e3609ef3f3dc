// Some operators choose their kernel by which inputs require a gradient. The calls inside them tell.
#include "spec/case/dtype.h"
#include "trace/calls/calls.h"

namespace opbench::trace {
namespace {

/// Null if there is no such argument, or it is no tensor.
Tensor* tensor_at(Call& call, std::size_t position) {
  return position < call.arguments.size() ? std::get_if<Tensor>(&call.arguments[position].value.content)
                                          : nullptr;
}

void require_gradient(Tensor* weight) {
  const spec::Dtype* dtype = weight != nullptr ? spec::find_dtype(weight->dtype) : nullptr;
  if (dtype != nullptr) weight->requires_grad = dtype->floating();
}

/// For a weight that requires a gradient, matmul copies a strided batch into one mm, in place of a far slower
/// bmm.
void keep_folded_product(Call& call) {
  Tensor *batch = tensor_at(call, 0), *weight = tensor_at(call, 1);
  if (batch == nullptr || weight == nullptr) return;
  if (batch->shape.size() < weight->shape.size()) std::swap(batch, weight);
  if (batch->shape.size() > 2) require_gradient(weight);
}

void keep_unfused_attention(Call& call, std::string_view unfused) {
  call.op = unfused;
  call.schema.clear();
  // The unfused operator adds its mask, so a boolean one is converted on the way there.
  Tensor *query = tensor_at(call, 0), *mask = tensor_at(call, 3);
  if (query != nullptr && mask != nullptr && mask->dtype == "bool") mask->cast_to = query->dtype;
}

}  // namespace

void keep_recorded_kernels(Call& call, const Ran& ran) {
  constexpr auto unfused = "aten::_scaled_dot_product_attention_math";
  if (call.op == "aten::scaled_dot_product_attention" && ran(unfused)) {
    keep_unfused_attention(call, unfused);
  } else if (call.op == "aten::embedding_bag" && ran("aten::_embedding_bag")) {
    require_gradient(tensor_at(call, 0));
  } else if (call.op == "aten::linear" || call.op == "aten::matmul") {
    if (ran("aten::clone") && (ran("aten::mm") || ran("aten::mv"))) keep_folded_product(call);
  }
}

}  // namespace opbench::trace
