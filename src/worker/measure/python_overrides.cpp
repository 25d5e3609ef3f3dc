#include "worker/measure/python_overrides.h"

#include <ATen/record_function.h>
#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>

#include <set>

#include "ops/hosted/object.h"
#include "runtime/timing/timed_pass.h"
#include "worker/session/libtorch_folder.h"

namespace opbench::worker {
namespace {

bool is_outer_product(c10::ArrayRef<const c10::IValue> arguments) {
  const at::Tensor& left = arguments[0].toTensor();
  return left.dim() == 3 && left.size(2) == 1 && left.numel() > 0 && !left.is_complex();
}

struct Override {
  std::string_view op;
  const char* folder;   ///< In torch/_native/ops.
  const char* package;  ///< What its kernel is written with. Without that, Python leaves the operator alone.
  /// Null where the condition depends on the card, or on much else.
  bool (*applies)(c10::ArrayRef<const c10::IValue>) = nullptr;
};

constexpr Override overrides[] = {{"aten::bmm", "bmm_outer_product", "triton", is_outer_product},
                                  {"aten::topk", "topk", "nvidia_cutlass_dsl"},
                                  {"aten::scatter_add", "scatter_add", "nvidia_cutlass_dsl"},
                                  {"aten::scatter_add_", "scatter_add", "nvidia_cutlass_dsl"},
                                  {"aten::_fused_rms_norm", "norm", "nvidia_cutlass_dsl"},
                                  {"aten::_fused_rms_norm_backward", "norm", "nvidia_cutlass_dsl"},
                                  {"aten::_foreach_mm", "foreach_mm", "nvmath"},
                                  {"aten::linalg_polar", "polar", "nvmath"}};

const std::vector<Override>& installed_overrides() {
  static const auto installed = [] {
    const auto torch = libtorch_folder().parent_path();
    std::vector<Override> found;
    for (const Override& candidate : overrides)
      if (exists(torch / "_native/ops" / candidate.folder) && exists(torch.parent_path() / candidate.package))
        found.push_back(candidate);
    return found;
  }();
  return installed;
}

/// An observer's callback is a plain function, so it finds its list here.
thread_local std::set<const Override*> reached_overrides;

std::unique_ptr<at::ObserverContext> note_override(const at::RecordFunction& call) {
  for (const Override& candidate : installed_overrides())
    if (call.name() == candidate.op && (!candidate.applies || candidate.applies(call.inputs())))
      reached_overrides.insert(&candidate);
  return nullptr;
}

std::set<const Override*> overrides_in(const timing::TimedPass& pass) {
  const c10::AutoGradMode grad_mode(pass.grad_mode);
  const auto handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback(note_override).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
  const auto stop_watching = c10::make_scope_exit([&] { at::removeCallback(handle); });
  reached_overrides.clear();
  Stack stack = pass.arguments;
  pass.call(stack);
  return reached_overrides;
}

}  // namespace

void warn_of_python_overrides(const Workload& workload, const protocol::Settings& settings,
                              protocol::Measurement& measurement) {
  for (const auto pass : protocol::all_passes) {
    if (hosted::is_hosted() || installed_overrides().empty() || measurement.of(pass).samples().empty())
      continue;
    for (const Override* const reached : overrides_in(timing::timed_pass(workload, pass, settings).value())) {
      const protocol::Warning warning(
          "python override",
          text::concat("in Python this call of ", reached->op, reached->applies ? " runs" : " may run",
                       " a kernel from torch/_native, and this is the time of libtorch's own"));
      measurement.warnings.push_back(pass == protocol::Pass::forward ? warning : warning.of_backward());
    }
  }
}

}  // namespace opbench::worker
