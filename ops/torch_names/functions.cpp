// The functions of torch and torch.Tensor whose Python parameters are not those of an ATen schema.

#include <numeric>

#include "ops/bind/enums.h"
#include "ops/torch_names/arguments.h"
#include "ops/torch_names/wrapper.h"
#include "text/error.h"

namespace opbench::ops::python {
namespace {

void norm(PythonCall& call) {
  const auto* name = as<std::string>(call.at("p"));
  if (name != nullptr && choice(call, "p", {"fro", "nuc"}) == 1) {
    call.target = "aten::linalg_matrix_norm";
    if (!call.given("dim")) call.drop({"dim"});
  } else if (name != nullptr || !call.given("p")) {
    call.set("p", {std::int64_t{2}});
  }
  call.rename("p", "ord");
}

void unique(PythonCall& call) {
  if (call.given("dim")) {
    call.target = "aten::unique_dim";
  } else {
    call.drop({"dim"});
  }
}

void tensordot(PythonCall& call) {
  if (const auto* pair = as<spec::List>(call.at("dims"))) {
    if (pair->items.size() != 2) throw InputError("\"dims\" must be a count, or two lists of dimensions.");
    const auto lists = pair->items;
    call.set("dims_self", lists[0]);
    call.set("dims_other", lists[1]);
  } else {
    const auto count = call.integer("dims");
    if (count < 0 || count > std::ssize(call.tensor("a").shape))
      throw InputError("\"a\" has fewer dimensions than \"dims\".");
    std::vector<std::int64_t> dims(count);
    std::iota(dims.begin(), dims.end(), -count);
    call.set("dims_self", list_of(dims));
    std::iota(dims.begin(), dims.end(), 0);
    call.set("dims_other", list_of(dims));
  }
  call.drop({"dims"});
  call.rename("a", "self");
  call.rename("b", "other");
}

void cdist(PythonCall& call) {
  const auto mode = choice(
      call, "compute_mode",
      {"use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"});
  call.set("compute_mode", mode == 0 ? spec::Argument{} : spec::Argument{mode});
}

void nonzero(PythonCall& call) {
  if (call.flag("as_tuple")) call.target = "aten::nonzero_numpy";
  call.drop({"as_tuple"});
}

/// Tensor.to takes a device, a dtype or another tensor first.
void to(PythonCall& call) {
  const auto* word = as<std::string>(call.at("device"));
  if (as<bool>(call.at("dtype")) != nullptr) {
    // In to(dtype, non_blocking, copy), each flag stands one place early.
    if (call.flag("non_blocking")) call.set("copy", {true});
    call.set("non_blocking", std::exchange(call.at("dtype"), {}));
  }
  if (as<spec::Tensor>(call.at("device")) != nullptr) {
    call.rename("device", "other");
  } else if (word != nullptr && enum_value(Kind::dtype, *word) && !call.given("dtype")) {
    call.drop({"dtype"});
    call.rename("device", "dtype");
  }
  if (!call.given("dtype")) call.drop({"dtype"});
}

/// Tensor.half and its kin. The target holds the dtype until here.
void cast(PythonCall& call) {
  call.set("dtype", {call.target});
  call.target = "aten::to.dtype";
}

}  // namespace

std::vector<Wrapper> function_wrappers() {
  const std::string norm_parameters = "input, p='fro', dim=None, keepdim=False, out=None, dtype=None";
  const std::string unique_parameters =
      "input, sorted=True, return_inverse=False, return_counts=False, dim=None";
  const std::string stft_parameters =
      "input, n_fft, hop_length=None, win_length=None, window=None, center=True, pad_mode='reflect', "
      "normalized=False, onesided=None, return_complex=None, align_to_window=None";
  std::vector<Wrapper> table = {
      {"torch.stft", stft_parameters, "aten::stft.center"},
      {"torch.Tensor.stft", stft_parameters, "aten::stft.center"},
      {"torch.norm", norm_parameters, "aten::linalg_vector_norm", norm},
      {"torch.Tensor.norm", norm_parameters, "aten::linalg_vector_norm", norm},
      {"torch.unique", unique_parameters, "aten::_unique2", unique},
      {"torch.Tensor.unique", unique_parameters, "aten::_unique2", unique},
      {"torch.nonzero", "input, *, out=None, as_tuple=False", "aten::nonzero", nonzero},
      {"torch.Tensor.nonzero", "input, *, as_tuple=False", "aten::nonzero", nonzero},
      {"torch.tensordot", "a, b, dims=2", "aten::tensordot", tensordot},
      {"torch.cdist", "x1, x2, p=2.0, compute_mode='use_mm_for_euclid_dist_if_necessary'", "aten::cdist",
       cdist},
      {"torch.Tensor.to",
       "self, device=None, dtype=None, non_blocking=False, copy=False, *, memory_format=None", "aten::to",
       to},
  };
  for (const auto* name : {"float", "double", "half", "bfloat16", "long", "int", "short", "char", "byte",
                           "bool", "cfloat", "cdouble"}) {
    table.push_back({std::string("torch.Tensor.") + name, "self, *, memory_format=None", name, cast});
  }
  return table;
}

}  // namespace opbench::ops::python
