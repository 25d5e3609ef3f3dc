#include "ops/hosted/code.h"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <chrono>
#include <unordered_set>

#include "ops/hosted/outputs.h"
#include "protocol/warning.h"
#include "runtime/timing/backward.h"
#include "runtime/timing/snapshot.h"
#include "runtime/timing/timed_pass.h"
#include "text/error.h"
#include "text/units.h"

/// Python adds one whenever torch.compile traces a frame. Reading it costs a timed call nothing.
extern "C" {
int opbench_compilations = 0;
}

namespace opbench::hosted {
namespace {

/// Code that makes its state on first use is compiled again for its second call, and then no more.
constexpr int most_first_calls = 3;

class DirectCall {
 public:
  /// `log` is told of compilations. It may be null.
  DirectCall(Object function, const Object& call, const Stack& arguments, Object log)
      : function_(std::move(function)), args_(call.attribute("args")), log_(std::move(log)) {
    if (Object kwargs = call.attribute("kwargs"); kwargs.is_true()) kwargs_ = std::move(kwargs);
    for (std::size_t i = 0; i < arguments.size(); ++i)
      if (arguments[i].isTensor()) converted_.emplace_back(i, arguments[i].unsafeToTensorImpl());
  }

  void operator()(Stack& stack) const {
    if (!stack.empty()) drop_arguments(stack);
    const int compiled_before = opbench_compilations;
    stack.push_back(returned_value(PyObject_Call(function_.get(), args_.get(), kwargs_.get())));
    if (opbench_compilations != compiled_before && log_.get() != nullptr) log_.call("note_compilation");
    // Python looks for Ctrl-C only between its own instructions, and a built-in function has none.
    if (PyErr_CheckSignals() != 0) throw PythonError();
  }

 private:
  void drop_arguments(Stack& stack) const {
    for (const auto& [position, tensor] : converted_) {
      TORCH_CHECK(position < stack.size() && stack[position].isTensor() &&
                      stack[position].unsafeToTensorImpl() == tensor,
                  "a Python call was given other tensors than it was built with");
    }
    stack.clear();
  }

  Object function_, args_, kwargs_, log_;
  std::vector<std::pair<std::size_t, const c10::TensorImpl*>> converted_;
};

std::vector<std::string> compilation_warnings(const Object& log) {
  const std::vector<std::string> seen = log.call("findings").texts();
  const protocol::ListedTopic topics[] = {"not compiled", "graph break", "recompiled"};
  std::vector<std::string> warnings;
  for (std::size_t i = 0; i < seen.size(); ++i)
    if (!seen[i].empty()) warnings.push_back(protocol::Warning(topics[i], seen[i]).text());
  return warnings;
}

/// Gives what forward returned.
Stack call_each_pass(const Workload& workload, const Rehearsal& rehearsal) try {
  if (rehearsal.backward) {
    const timing::Backward graph(workload, rehearsal.seed);
    if (graph.possible()) graph.run(rehearsal.retain_graph);
    return graph.results();
  }
  const c10::AutoGradMode grad_mode(workload.grad_mode);
  Stack stack = workload.arguments;
  workload.call(stack);
  return stack;
} catch (const std::exception&) {
  if (PyErr_Occurred() != nullptr) throw PythonError();
  throw;
}

/// A switch that a call leaves set would hold for other cases, and no result would say so. It cannot be
/// undone between the calls that are timed.
Stack call_with_switches_kept(const Workload& workload, const Rehearsal& rehearsal) {
  const Object switches = bridge().call("SavedSwitches");
  Stack results;
  try {
    results = call_each_pass(workload, rehearsal);
  } catch (const std::exception&) {
    switches.call("restore");
    throw;
  }
  if (const std::string flags = switches.call("restore").text(); !flags.empty()) {
    throw InputError("the call changes a setting of PyTorch for the whole process. Take that out, and give " +
                     flags + " instead");
  }
  return results;
}

/// The host's clock would time the launch of its kernels, and not their work.
void refuse_gpu_work(const Stack& results) {
  for (const at::Tensor& output : tensors_in(results)) {
    if (output.is_cuda())
      throw InputError("it returns a tensor on " + output.device().str() + ", so name that as the device");
  }
}

/// Whether any was missing.
bool add_missing(const std::vector<at::Tensor>& tensors, const std::vector<at::Tensor>& except,
                 std::vector<at::Tensor>& list) {
  std::unordered_set<const c10::TensorImpl*> known;
  for (const auto* each : {&except, &std::as_const(list)})
    for (const at::Tensor& tensor : *each) known.insert(tensor.unsafeGetTensorImpl());
  const auto size = list.size();
  for (const at::Tensor& tensor : tensors)
    if (known.insert(tensor.unsafeGetTensorImpl()).second) list.push_back(tensor);
  return list.size() > size;
}

}  // namespace

void Code::attach(Workload& workload) const {
  for (at::Tensor& tensor : call_.attribute("own_arguments").tensors())
    workload.arguments.emplace_back(std::move(tensor));
  workload.call = DirectCall(call_.attribute("function"), call_, workload.arguments, call_.attribute("log"));
  if (const Object eager = call_.attribute("eager"); eager.is_true())
    workload.eager_call = DirectCall(eager, call_, workload.arguments, {});
}

void Code::rehearse(Workload& workload, const Rehearsal& rehearsal) const {
  const Object log = call_.attribute("log");
  const auto find_state = [&] {
    return add_missing(call_.call("state").tensors(), tensors_in(workload.arguments), workload.state);
  };
  find_state();
  Milliseconds spent{};
  for (int made = 0; made < most_first_calls; ++made) {
    bool compiled = false;
    {
      timing::Snapshot snapshot(timing::operands_of(workload));
      log.call("begin_first_call");
      const auto start = std::chrono::steady_clock::now();
      try {
        const Stack results =
            (rehearsal.keeps_switches ? call_with_switches_kept : call_each_pass)(workload, rehearsal);
        if (rehearsal.on_cpu) refuse_gpu_work(results);
      } catch (const std::runtime_error&) {
        // Restoring a tensor raises its version, which would spoil a graph that the caller has.
        snapshot.keep_changed();
        throw;
      }
      const Milliseconds taken = std::chrono::steady_clock::now() - start;
      compiled = log.call("end_first_call").is_true();
      if (made == 0 || compiled) spent += taken;
      const auto written = snapshot.keep_changed();
      if (workload.writes_detected) add_missing(written, {}, workload.mutated);
    }
    // An optimizer makes its state in its first step, and writes to it in the next.
    const bool grew = made == 0 && find_state();
    if (!compiled && !grew) break;
  }
  workload.first_call_ms = spent.count();
  workload.late_warnings = [log] { return compilation_warnings(log); };
}

}  // namespace opbench::hosted
