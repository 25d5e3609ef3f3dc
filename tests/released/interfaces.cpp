// A library as a user wrote it against the first release. Structs are given by position, so that a field
// which moves or changes its type fails here as it would for them.

#include <c10/core/GradMode.h>
#include <opbench/measure.h>
#include <opbench/operator.h>
#include <opbench/workload.h>

namespace {

void check_timings(const opbench::Timings& timings) {
  const opbench::Timing& forward = timings.forward;
  const std::vector<double>& samples = forward.samples;
  [[maybe_unused]] const std::vector<std::string>& warnings = timings.warnings;
  TORCH_CHECK(samples.size() == 7 && timings.backward.has_value() && timings.backward->samples.size() == 7);
  TORCH_CHECK(0 < forward.low && forward.low <= forward.median && forward.median <= forward.high);
}

void measure_both_ways(const at::Tensor& weight) {
  const c10::AutoGradMode with_graph(true);
  const opbench::MeasureOptions options{"cpu", "discrete", true, true, false, 1, 7, 1.0, 3};
  check_timings(opbench::measure([&] { return weight.mul(2); }, {weight}, options));
  const auto call = [](opbench::Stack& stack) { stack[0] = stack[0].toTensor().mul(2); };
  const opbench::Workload workload{call, {weight}, {}, {}, true, false, "double", "", {"mine: a warning"}, 1};
  check_timings(opbench::measure(workload, options));
}

void prepare(const opbench::Setup& setup, opbench::Workload& workload) {
  const opbench::Arguments& build = setup.build;
  TORCH_CHECK(build.names.at(0) == "size" && setup.input["x"].isTensor() && setup.input.values.size() == 1);
  TORCH_CHECK(setup.device.is_cpu() && setup.seed == 5 && !setup.no_grad && !setup.directory.empty());
  const auto weight = setup.uniform({build["size"].toInt()}, c10::kFloat, 1, 2).requires_grad_();
  TORCH_CHECK(weight.scalar_type() == (setup.reference ? c10::kDouble : c10::kFloat));
  TORCH_CHECK(opbench::tensors_in(workload.arguments).size() == 1);
  measure_both_ways(weight);

  workload.state.push_back(weight);
  workload.call = [weight](opbench::Stack& stack) { stack[0] = stack[0].toTensor().mul(weight); };
  workload.implementation = "scale by a weight";
  workload.warnings.emplace_back("mine: a warning of the operator's own");
}

void check(const opbench::Setup& setup) { TORCH_CHECK(setup.build["size"].toInt() > 0, "size is too small"); }

const bool registered = opbench::register_operator({"released.Scale", "int size", "Tensor x", prepare, check,
                                                    R"({"build": [{"args": [4]}], "input": [{}]})"});

}  // namespace
