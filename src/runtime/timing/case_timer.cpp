#include "runtime/timing/case_timer.h"

#include <c10/core/ScalarType.h>

#include <algorithm>

#include "runtime/timing/pass_timer.h"
#include "stats/summary.h"

namespace opbench::timing {
namespace {

using protocol::Pass;

std::int64_t bytes_of(const Workload& workload) {
  std::int64_t bytes = 0;
  for (const auto& operand : operands_of(workload)) {
    const at::Tensor stored = operand.is_sparse()       ? operand._values()
                              : operand.is_sparse_csr() ? operand.values()
                                                        : operand;
    if (stored.has_storage()) bytes += static_cast<std::int64_t>(stored.storage().nbytes());
  }
  return bytes;
}

std::vector<protocol::BuiltTensor> built_inputs(const Workload& workload) {
  std::vector<protocol::BuiltTensor> built;
  for (const auto& tensor : tensors_in(workload.arguments)) {
    if (tensor.is_nested() || tensor.unsafeGetTensorImpl()->is_wrapped_number()) continue;
    const bool strided = tensor.layout() == c10::kStrided;
    built.push_back({.dtype = std::string(c10::getDtypeNames(tensor.scalar_type()).first),
                     .device = tensor.device().str(),
                     .shape = tensor.sizes().vec(),
                     .stride = strided ? tensor.strides().vec() : std::vector<std::int64_t>(),
                     .requires_grad = tensor.requires_grad()});
  }
  return built;
}

/// A backward call that runs no kernel is far shorter than this, so longer ones are spared the look.
bool only_the_engine(Sampler& sampler, const protocol::PassMeasurement& measured) {
  constexpr double longest_ms = 2;
  return !measured.samples().empty() && stats::median(measured.measure.time) < longest_ms &&
         sampler.makes_only_views();
}

}  // namespace

CaseTimer::CaseTimer(device::Device& device, const WorkloadMaker& make, const protocol::Settings& settings,
                     Observer& observer)
    : device_(device),
      settings_(settings),
      observer_(observer),
      sets_{make()},
      warnings_(workload().warnings) {
  if (!settings.rotate) return;
  constexpr std::int64_t most_sets = 4096;
  const std::int64_t bytes = std::max<std::int64_t>(bytes_of(workload()), 1);
  const std::int64_t enough = (2 * device.cache_bytes() + bytes - 1) / bytes;
  const std::int64_t count = *settings.rotate > 0 ? *settings.rotate : std::min(enough, most_sets);
  const std::int64_t before = device.memory().allocated;
  while (std::ssize(sets_) < count) sets_.push_back(make());
  spare_bytes_ = device.memory().allocated - before;
  if (count * bytes < device.cache_bytes()) {
    warnings_.push_back(
        text::concat("rotation: ", count, " input sets hold ", text::bytes(count * bytes),
                     ", which fits the cache of ", text::bytes(device.cache_bytes()),
                     ", so the data is not cold; give --rotate a larger count, or use discrete mode"));
  }
}

std::unique_ptr<Sampler> CaseTimer::sampler(Pass pass) {
  std::vector<Work> works;
  std::int64_t held_for_first = 0;
  for (const auto& set : sets_) {
    auto work = pass == Pass::forward ? forward_work(set) : backward_work(set, settings_);
    if (!work) return nullptr;
    works.push_back(std::move(*work));
    if (works.size() == 1) held_for_first = device_.memory().allocated;
  }
  const std::int64_t spare =
      spare_bytes_ + works.front().spare_bytes + device_.memory().allocated - held_for_first;
  auto sampler = std::make_unique<Sampler>(device_, std::move(works), pass, settings_, observer_);
  sampler->discount_memory(spare);
  return sampler;
}

protocol::Measurement CaseTimer::measure() {
  protocol::Measurement result{
      .implementation = workload().implementation, .inputs = built_inputs(workload()), .warnings = warnings_};
  if (settings_.rotate) result.input_sets = sets_.size();
  Milliseconds budget = Seconds(settings_.max_time);
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    if (pass == Pass::backward && !settings_.backward) break;
    const auto passes_left = pass == Pass::forward && settings_.backward ? 2 : 1;
    const auto sampler = this->sampler(pass);
    if (!sampler) {
      const auto* const why = workload().grad_mode
                                  ? "no output depends on an input that requires a gradient"
                                  : "autograd is off, as it is for every in-place or out= call";
      result.warnings.push_back(text::concat("no backward: there is nothing to differentiate, as ", why,
                                             "; no backward time is reported"));
      break;
    }
    PassTimer timer(device_, *sampler, settings_, result.clocks);
    result.of(pass) = timer.measure(budget / passes_left);
    budget -= timer.spent();
    for (const auto& warning : timer.warnings(result.of(pass)))
      result.warnings.push_back(pass == Pass::forward ? warning : "backward " + warning);
    if (pass == Pass::backward && only_the_engine(*sampler, result.backward)) {
      result.warnings.emplace_back(
          "autograd engine: backward only passes its gradients on and runs no kernel; its time is the "
          "engine's own");
    }
  }
  if (!workload().mutated.empty() && result.forward.calls_per_sample > 1) {
    result.warnings.emplace_back(
        "in place: in a block each call gets the last one's output, which matters if speed depends on the "
        "values; the other modes restore the input for every call");
  }
  if (result.clocks && !result.clocks->throttle.empty()) {
    result.warnings.push_back("throttled: the GPU lowered its clocks (" +
                              text::join(result.clocks->throttle, ", ") +
                              "); the samples are kept, but compare them only with runs at like clocks");
  }
  return result;
}

}  // namespace opbench::timing
