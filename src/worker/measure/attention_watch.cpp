#include "worker/measure/attention_watch.h"

#include <c10/core/GradMode.h>

#include <string_view>
#include <utility>

#include "text/error.h"
#include "text/strings.h"

namespace opbench::worker {
namespace {

/// By how their names begin, so that the CPU's flash kernel and every backward operator count too.
constexpr std::pair<std::string_view, spec::Attention> attention_operators[] = {
    {"aten::_scaled_dot_product_attention_math", spec::Attention::math},
    {"aten::_scaled_dot_product_flash_attention", spec::Attention::flash},
    {"aten::_scaled_dot_product_efficient_attention", spec::Attention::efficient},
    {"aten::_scaled_dot_product_cudnn_attention", spec::Attention::cudnn}};

/// An observer's callback is a plain function, so it finds its list here.
thread_local std::set<spec::Attention> reached_backends;

std::unique_ptr<at::ObserverContext> note_backend(const at::RecordFunction& call) {
  for (const auto& [name, backend] : attention_operators)
    if (std::string_view(call.name()).starts_with(name)) reached_backends.insert(backend);
  return nullptr;
}

bool may_attend(const std::string& dispatcher_name) {
  return !dispatcher_name.starts_with("aten::") || dispatcher_name.find("attention") != std::string::npos ||
         dispatcher_name.find("transformer") != std::string::npos;
}

std::string backend_name(spec::Attention backend) {
  return Json(spec::CaseSettings{.sdpa = backend})["sdpa"];
}

}  // namespace

void AttentionWatch::start() {
  reached_backends.clear();
  callback_ = at::addThreadLocalCallback(
      at::RecordFunctionCallback(note_backend).scopes({at::RecordScope::FUNCTION}));
}

void AttentionWatch::stop() {
  if (!callback_) return;
  at::removeCallback(*callback_);
  callback_.reset();
  seen_ = reached_backends;
}

void AttentionWatch::begin(timing::Phase phase, protocol::Pass pass) {
  ChainedObserver::begin(phase, pass);
  // A graph's replay reaches no operator, and the math backend has no backward operator of its own.
  if (!seen_ && phase == timing::Phase::warmup && pass == protocol::Pass::forward && !settings_.cuda_graph)
    start();
}

void AttentionWatch::end() {
  stop();
  ChainedObserver::end();
}

void AttentionWatch::add_backend(const Workload& workload, const spec::CaseSettings& asked,
                                 protocol::Measurement& measurement) {
  if (!seen_ && may_attend(workload.dispatcher_name)) {
    const c10::AutoGradMode grad_mode(workload.grad_mode);
    Stack stack = workload.arguments;
    start();
    workload.call(stack);
    stop();
  }
  std::vector<std::string> names;
  for (const auto backend : seen_.value_or(std::set<spec::Attention>()))
    names.push_back(backend_name(backend));
  const std::string ran = text::join(names, "+");
  if (!ran.empty()) measurement.attention_backend = ran;
  if (!asked.sdpa || asked.sdpa == spec::Attention::automatic) return;
  const std::string wanted = backend_name(*asked.sdpa);
  if (!ran.empty() && ran != wanted) {
    throw InputError(text::concat("the setting sdpa=", wanted,
                                  " cannot take effect: the call chooses its own backend, and ran ", ran));
  }
  // A compiler turns the math backend into kernels of its own.
  if (ran.empty() && !(asked.sdpa == spec::Attention::math && asked.compile && asked.compile->on))
    measurement.warnings.push_back(
        {"no attention", "the call reached no backend of attention, so sdpa=" + wanted + " changed nothing"});
}

}  // namespace opbench::worker
