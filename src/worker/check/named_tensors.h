#pragma once

#include <string>
#include <vector>

#include "opbench/workload.h"

// The names by which a check and a dump know the tensors of a call.
namespace opbench::check {

struct Named {
  std::string name;
  at::Tensor tensor;

  bool is_input() const { return name.starts_with("input_"); }
};

/// "STEM_0", "STEM_1", and so on.
std::vector<Named> numbered(const std::string& stem, const std::vector<at::Tensor>& tensors);

/// "input_N" for the tensors among the arguments, and then "state_N".
std::vector<Named> named_operands(const std::vector<at::Tensor>& inputs,
                                  const std::vector<at::Tensor>& state);

/// "grad_input_N" and "grad_state_N", in the order in which a backward pass gives them.
std::vector<std::string> gradient_names(const std::vector<Named>& operands);

/// What a call returned.
struct Results {
  std::vector<Named> tensors;
  std::vector<std::string> odd;  ///< The types of what is no plain tensor, and so is not among `tensors`.
};

/// "output_N". Numbers become tensors, so that `item` and `equal` have something to compare.
Results outputs_in(const Stack& results);

/// Those of a backward pass's results that are defined.
Results gradients_in(const Stack& results, const std::vector<std::string>& names);

bool holds(const std::vector<at::Tensor>& tensors, const at::Tensor& tensor);
bool holds(const std::vector<Named>& tensors, const at::Tensor& tensor);

}  // namespace opbench::check
