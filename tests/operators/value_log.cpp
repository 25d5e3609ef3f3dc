// An operator that shows which values its calls were given.

#include <opbench/operator.h>

#include <fstream>

namespace {

/// Appends its tensor's first two elements to a file.
const bool value_log_registered = opbench::register_operator({
    .name = "log_values",
    .input = "Tensor self, str file",
    .prepare =
        [](const opbench::Setup&, opbench::Workload& workload) {
          workload.call = [](opbench::Stack& stack) {
            const at::Tensor self = stack[0].toTensor();
            const float* const values = self.const_data_ptr<float>();
            std::ofstream(stack[1].toStringRef(), std::ios::app) << values[0] << ',' << values[1] << '\n';
            stack = {self.clone()};
          };
        },
});

}  // namespace
