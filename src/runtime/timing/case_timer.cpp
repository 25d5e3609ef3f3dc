#include "runtime/timing/case_timer.h"

#include <c10/core/ScalarType.h>

#include <algorithm>

#include "runtime/inputs/draws.h"
#include "runtime/inputs/values.h"

namespace opbench::timing {
namespace {

using protocol::Pass;

std::int64_t bytes_of(const Workload& workload) {
  std::int64_t bytes = 0;
  for (const auto& operand : operands_of(workload)) {
    const at::Tensor stored = inputs::stored_values(operand);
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

}  // namespace

CaseTimer::CaseTimer(device::Device& device, const WorkloadMaker& make, const protocol::Settings& settings,
                     Observer& observer)
    : device_(device), settings_(settings), observer_(observer) {
  device.prepare_for_graphs(settings.cuda_graph);
  sets_.push_back(make());
  untimed_ = {.implementation = workload().implementation,
              .inputs = built_inputs(workload()),
              .first_call_ms = workload().first_call_ms};
  for (const auto& text : workload().warnings) untimed_.warnings.emplace_back(text);
  const std::int64_t before = device.memory().allocated;
  if (settings.new_values() && workload().draws) workload().draws->prepare();
  if (settings.rotate) add_sets(make);
  spare_bytes_ = device.memory().allocated - before;
}

void CaseTimer::add_sets(const WorkloadMaker& make) {
  constexpr std::int64_t most_sets = 4096;
  const std::int64_t bytes = std::max<std::int64_t>(bytes_of(workload()), 1), cache = device_.cache_bytes();
  const std::int64_t enough = (2 * cache + bytes - 1) / bytes;
  const std::int64_t count = *settings_.rotate > 0 ? *settings_.rotate : std::min(enough, most_sets);
  while (std::ssize(sets_) < count) {
    if (const auto draws = sets_.emplace_back(make()).draws) draws->share_pools(*workload().draws);
  }
  untimed_.input_sets = count;
  if (count * bytes < cache) {
    untimed_.warnings.push_back(
        {"rotation",
         text::concat(count, " input sets hold ", text::bytes(count * bytes), ", which fits the cache of ",
                      text::bytes(cache), ", so the data is not cold")});
  }
}

/// Gives set n draw n, whatever calls were made before.
void CaseTimer::load_first_draws() {
  for (std::size_t set = 0; settings_.new_values() && set < sets_.size(); ++set)
    if (const auto& draws = sets_[set].draws; draws && draws->current() != set) draws->load(set);
}

std::unique_ptr<Sampler> CaseTimer::sampler(Pass pass) {
  device_.prepare_for_graphs(settings_.cuda_graph);
  load_first_draws();
  std::vector<TimedPass> passes;
  std::int64_t held_for_first = 0;
  for (const auto& set : sets_) {
    auto timed = timed_pass(set, pass, settings_);
    if (!timed) return nullptr;
    passes.push_back(std::move(*timed));
    if (passes.size() == 1) held_for_first = device_.memory().allocated;
  }
  if (settings_.new_values()) passes.front().prepare_draws();
  const std::int64_t spare =
      spare_bytes_ + passes.front().spare_bytes + device_.memory().allocated - held_for_first;
  auto sampler = std::make_unique<Sampler>(device_, std::move(passes), pass, settings_, observer_);
  sampler->discount_memory(spare);
  return sampler;
}

std::unique_ptr<PassTimer> CaseTimer::pass_timer(Pass pass) {
  auto sampler = this->sampler(pass);
  return sampler ? std::make_unique<PassTimer>(device_, std::move(sampler), settings_) : nullptr;
}

protocol::Measurement CaseTimer::measure(const std::function<void(protocol::PassMeasurement&)>& after_pass) {
  protocol::Measurement result = untimed_;
  Milliseconds budget = Seconds(settings_.max_time);
  for (const Pass pass : protocol::all_passes) {
    if (pass == Pass::backward && !settings_.backward) break;
    const auto passes_left = pass == Pass::forward && settings_.backward ? 2 : 1;
    const auto timer = pass_timer(pass);
    if (!timer) {
      const auto* const why = workload().grad_mode
                                  ? "no output has a derivative by an input that requires a gradient"
                                  : "autograd is off, as it is for every in-place or out= call";
      result.warnings.push_back({"no backward", text::concat("there is nothing to differentiate, as ", why)});
      break;
    }
    budget -= timer->measure(budget / passes_left);
    timer->finish(pass, result);
    if (after_pass) after_pass(result.of(pass));
  }
  load_first_draws();
  add_case_warnings(result);
  return result;
}

protocol::Measurement CaseTimer::finish(Pass pass, PassTimer& timer) const {
  protocol::Measurement result = untimed_;
  timer.finish(pass, result);
  add_case_warnings(result);
  return result;
}

void CaseTimer::add_case_warnings(protocol::Measurement& measurement) const {
  if (workload().late_warnings) {
    for (auto& text : workload().late_warnings()) measurement.warnings.emplace_back(std::move(text));
  }
  if (!workload().mutated.empty() && measurement.forward.calls_per_sample > 1) {
    measurement.warnings.push_back(
        {"in place",
         "in a block each call gets the last one's output, which matters if speed depends on the values"});
  }
  if (const auto& seen = measurement.clocks; seen && !seen->throttle.empty()) {
    measurement.warnings.push_back({"throttled", "the GPU lowered its clocks (" +
                                                     text::join(seen->throttle, ", ") +
                                                     ") during samples that were kept"});
  }
}

}  // namespace opbench::timing
