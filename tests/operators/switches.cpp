// An operator that writes down the switches of PyTorch that it runs under.

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/full.h>
#include <ATen/ops/mm.h>
#include <opbench/operator.h>

#include <fstream>

namespace {

/// Of a product of denormals that is large enough for every thread to have a part.
double share_flushed() {
  const at::Tensor denormals = at::full({1 << 17}, 1000, at::kInt).view(at::kFloat);
  return denormals.mul(2).view(at::kInt).eq(0).to(at::kDouble).mean().item<double>();
}

const bool switches_registered = opbench::register_operator({
    .name = "log_switches",
    .input = "Tensor self",
    .prepare =
        [](const opbench::Setup&, opbench::Workload& workload) {
          workload.call = [](opbench::Stack& stack) {
            const at::Tensor self = stack[0].toTensor(), product = at::mm(self, self);
            const auto& context = at::globalContext();
            std::ofstream("switches.log", std::ios::app)
                << at::get_num_threads() << ' ' << product.scalar_type()
                << " mkldnn=" << context.userEnabledMkldnn() << " flash=" << context.userEnabledFlashSDP()
                << " flushed=" << share_flushed() << '\n';
            stack[0] = product;
          };
        },
});

}  // namespace
