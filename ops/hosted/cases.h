#pragma once

#include <optional>
#include <string>

#include "opbench/operator.h"
#include "ops/bind/named_values.h"
#include "ops/hosted/code.h"
#include "spec/case/case.h"

// Cases that need Python. All of these throw InputError in a native worker.
namespace opbench::hosted {

/// How a case is to be built, as the Python side reads it.
struct Build {
  std::string device = "cpu";
  std::uint64_t seed = 0;
  bool no_grad = false, reference = false, backward = false, retain_graph = false, named_kernels = false;
};
OPBENCH_JSON_FIELDS(Build, device, seed, no_grad, reference, backward, retain_graph, named_kernels)

/// Whether this is how code fails whose inputs should not require a gradient: it writes to them, hands them
/// to NumPy, or has no backward pass on this device.
bool refuses_gradients(const PythonError& error);

/// Imports a file for --load.
void load_file(const std::string& path);

/// Throws InputError if a Python name is plainly wrong. It runs none of the user's code, so that a crash or a
/// hang there costs only a case.
void check_name(const spec::Case& c);

/// Whether the case's arguments come from a KernelBench problem's get_inputs().
bool is_problem(const spec::Case& c);
/// Those arguments, as a config's input entry. What no fill can stand for is None, and `bind` supplies it.
Json problem_input(const spec::Case& c, std::uint64_t seed);

/// Makes the workload call the code that the case names. `setup` holds the values that `build` and `input`
/// describe.
Code bind(const spec::Case& c, const Build& how, const ops::NamedValues& build, const ops::NamedValues& input,
          const Setup& setup, Workload& workload);

/// Replaces a native workload's call with what torch.compile makes of the operators that it reaches. If it
/// cannot be traced, it stays as it is, with a warning.
std::optional<Code> compile_native(const spec::Case& c, const Build& how, Workload& workload);

/// For a dispatcher operator that a loaded file may implement, and that so needs a rehearsal. Nothing for any
/// other workload, and nothing in a native worker.
std::optional<Code> loaded_operator(const spec::Case& c, const Build& how, const Workload& workload);

}  // namespace opbench::hosted
