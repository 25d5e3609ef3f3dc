#include "worker/check/perturbation.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <limits>
#include <set>

namespace opbench::check {

void perturb(const std::vector<at::Tensor>& tensors, double amount, std::uint64_t seed) {
  const c10::NoGradGuard no_grad;
  const at::Generator generator = at::detail::createCPUGenerator(seed);
  std::set<const void*> done;
  for (const at::Tensor& tensor : tensors) {
    if (!tensor.is_floating_point() && !tensor.is_complex()) continue;
    const at::Tensor dense = tensor.is_sparse()     ? tensor._values()
                             : tensor.has_storage() ? tensor
                                                    : tensor.values();
    // Whole storages, so that operands that share or repeat elements still do.
    if (!done.insert(dense.storage().unsafeGetStorageImpl()).second) continue;
    const at::Tensor all = at::empty({0}, dense.options().requires_grad(false)).set_(dense.storage());
    const at::Tensor factors =
        at::empty(all.sizes(), at::kDouble).uniform_(-1, 1, generator).mul_(amount).add_(1);
    all.copy_(all.mul(factors.to(all.device())));
  }
}

void perturb_numbers(Stack& arguments, double amount) {
  constexpr double most = 16 * std::numeric_limits<float>::epsilon();
  for (c10::IValue& argument : arguments) {
    if (!argument.isDouble()) continue;
    // One that is exact may be a special case, as an exponent of 2 is.
    if (const double number = argument.toDouble(); static_cast<float>(number) != number)
      argument = number * (1 + std::clamp(amount, -most, most));
  }
}

}  // namespace opbench::check
