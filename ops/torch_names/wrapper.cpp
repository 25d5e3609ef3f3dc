#include "ops/torch_names/wrapper.h"

#include <algorithm>
#include <map>

#include "spec/case/dtype.h"
#include "text/error.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::ops::python {
namespace {

const std::map<std::string, Wrapper>& wrappers() {
  static const auto all = [] {
    std::map<std::string, Wrapper> map;
    for (const auto table :
         {function_wrappers, functional_wrappers, loss_wrappers, module_wrappers, recurrent_wrappers}) {
      for (auto& wrapper : table()) map[wrapper.name] = std::move(wrapper);
    }
    return map;
  }();
  return all;
}

const std::map<std::string, std::string>& builtins() {
  static const auto all = [] {
    std::map<std::string, std::string> map = {{functional + "logsigmoid", "aten::log_sigmoid"},
                                              {"torch.sparse.sampled_addmm", "aten::sparse_sampled_addmm"},
                                              {"torch.Tensor.T", "aten::numpy_T"}};
    for (const auto& name : text::split("adaptive_avg_pool1d avg_pool1d avg_pool2d avg_pool3d bilinear celu_ "
                                        "channel_shuffle conv1d conv2d "
                                        "conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d "
                                        "cosine_similarity elu_ gelu glu "
                                        "group_norm hardshrink hardtanh_ layer_norm leaky_relu_ linear "
                                        "one_hot pad pairwise_distance pdist "
                                        "pixel_shuffle pixel_unshuffle prelu relu_ rms_norm rrelu_ "
                                        "scaled_dot_product_attention selu_ sigmoid "
                                        "softplus softshrink tanh threshold_",
                                        ' ')) {
      map[functional + name] = "aten::" + name;
    }
    for (const auto& pair :
         text::split("add:add sub:sub mul:mul truediv:div floordiv:floor_divide mod:remainder "
                     "pow:pow matmul:matmul neg:neg abs:abs invert:bitwise_not iadd:add_ "
                     "isub:sub_ imul:mul_ itruediv:div_ radd:add rmul:mul rsub:rsub eq:eq ne:ne lt:lt le:le "
                     "gt:gt ge:ge",
                     ' ')) {
      const auto parts = text::split(pair, ':');
      map["torch.Tensor.__" + parts[0] + "__"] = "aten::" + parts[1];
    }
    return map;
  }();
  return all;
}

}  // namespace

spec::Argument PythonCall::weight(std::vector<std::int64_t> shape, spec::Fill fill) const {
  if (std::any_of(shape.begin(), shape.end(), [](auto size) { return size < 0; })) {
    throw InputError("its build gives a weight the shape [" + text::join(shape, ", ") + "].");
  }
  return {spec::Tensor{.dtype = dtype,
                       .shape = std::move(shape),
                       .requires_grad = spec::find_dtype(dtype)->floating(),
                       .fill = std::move(fill),
                       .redraw = spec::Redraw::never}};
}

spec::Argument PythonCall::buffer(std::vector<std::int64_t> shape, double value) const {
  auto argument = weight(std::move(shape), spec::fill::Constant{value});
  as<spec::Tensor>(argument)->requires_grad = false;
  return argument;
}

std::string Wrapper::build_parameters() const {
  if (!build) return "";
  const auto* star = build->find('*') == std::string::npos ? "*, " : "";
  return *build + (build->empty() ? "" : ", ") + star + "dtype=None, training=True";
}

void Wrapper::apply(PythonCall& call) const {
  if (build) {
    if (call.given("dtype")) {
      const auto name = call.text("dtype");
      const auto* dtype = spec::find_dtype(name);
      if (dtype == nullptr)
        throw InputError("unknown dtype \"" + name + "\"." +
                         text::did_you_mean(name, spec::dtype_spellings()));
      call.dtype = dtype->name;
    }
    call.training = call.flag("training");
    call.drop({"dtype", "training"});
  }
  if (rewrite != nullptr) rewrite(call);
}

const Wrapper* find_wrapper(const std::string& name) {
  const auto found = wrappers().find(name);
  return found == wrappers().end() ? nullptr : &found->second;
}

std::optional<std::string> builtin_target(const std::string& name) {
  const auto found = builtins().find(name);
  return found == builtins().end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> names() {
  std::vector<std::string> all;
  for (const auto& entry : wrappers()) all.push_back(entry.first);
  for (const auto& entry : builtins()) all.push_back(entry.first);
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace opbench::ops::python
