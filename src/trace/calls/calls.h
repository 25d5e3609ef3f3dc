#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "trace/read/values.h"

namespace opbench::trace {

struct Argument {
  std::string name;
  Value value;
  bool written = false;
};

/// An operator to call again, with its arguments by name; or fused code, which cannot be.
struct Call {
  Index node = none;
  std::string name;    ///< As recorded.
  std::string op;      ///< What to run for it, with no overload. Usually the same.
  std::string schema;  ///< Of `op`, as recorded. Empty for a counterpart on another device.
  std::vector<Argument> arguments;
  Values outputs;
  /// The allocations that it made, at any depth, are those from the first up to the second.
  std::pair<std::int64_t, std::int64_t> allocations;
  std::string obstacle;     ///< Why it cannot be called again, if it cannot.
  std::string in_place_of;  ///< The top-level operator that was opened for its backend, if one was.
  bool cached = false;      ///< It casts a weight for autocast, which keeps the result until its region ends.

  const Argument* find(std::string_view argument) const;
};

struct CallOptions {
  bool for_cpu = false;  ///< Replaces what only a GPU can run with its counterpart.
  /// Where an operator hides what it saves for the backward pass, takes the inner one that returns it.
  bool with_saved_tensors = false;
  bool keep_backends = false;  ///< Opens operators that might choose another backend than they did.
};

/// In the order in which they started, over all threads. inner_calls.h says when an operator gives way to
/// the calls inside it.
std::vector<Call> top_level_calls(const ExecutionTrace& trace, const Step& step, const CallOptions& options);

/// Whether a label or an event stands round the code that Inductor made for one graph.
inline bool is_compiled_graph(std::string_view name) { return name.starts_with("## Call CompiledFxGraph"); }

/// Whether an operator communicates with other ranks.
bool is_collective(std::string_view name);

/// Whether any tensor of the calls is on an accelerator.
bool uses_accelerator(const std::vector<Call>& calls);

/// Whether an operator of this name ran inside a call.
using Ran = std::function<bool(std::string_view)>;

/// Makes a call take the path that it took in the trace, where that hung on what a trace does not hold.
void keep_recorded_kernels(Call& call, const Ran& ran);

/// Makes a call of a GPU library's operator one that a CPU can run, or gives it an obstacle.
void adapt_to_cpu(Call& call);

}  // namespace opbench::trace
