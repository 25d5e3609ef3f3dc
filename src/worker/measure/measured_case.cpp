#include "worker/measure/measured_case.h"

#include <ATen/Parallel.h>

#include "worker/capture/ranges.h"
#include "worker/measure/python_overrides.h"
#include "worker/session/retained_memory.h"

namespace opbench::worker {
namespace {

using KeepingWarnings = c10::WarningUtils::WarningHandlerGuard;

/// Sets are counted by their size, but a lookup reads little of its table.
void warn_if_rotation_is_warm(const device::Device& device, protocol::Measurement& measurement) {
  const auto said = [](const protocol::Warning& warning) { return warning.is("rotation"); };
  const auto& read = measurement.forward.bytes_read;
  if (!measurement.input_sets || !read || std::ranges::any_of(measurement.warnings, said)) return;
  const auto bytes = std::llround(static_cast<double>(*measurement.input_sets) * *read);
  if (bytes == 0 || bytes >= device.cache_bytes()) return;
  measurement.warnings.push_back(
      {"rotation",
       text::concat("the calls read only ", text::bytes(bytes), " of their inputs, which fits the cache of ",
                    text::bytes(device.cache_bytes()), ", so the data is not cold"),
       "use discrete mode"});
}

/// The usual remedy for page faults is `--malloc retain`. Under it, the heap may still have been growing.
void advise_longer_warmup(std::vector<protocol::Warning>& warnings) {
  for (protocol::Warning& warning : warnings) {
    if (warning.is("page faults"))
      warning = warning.advising("to leave it out, raise --warmup, or give the operator an out= tensor");
  }
}

/// The workspace is made in the first call and stays, so it is in every sample's peak.
void set_workspace_apart(device::Device& device, protocol::PassMeasurement& pass) {
  const double mebibytes = static_cast<double>(device.free_workspaces()) / (1 << 20);
  if (mebibytes == 0) return;
  pass.workspace_mib = mebibytes;
  for (auto* peaks : {&pass.warmup.memory, &pass.measure.memory})
    for (double& peak : *peaks) peak = std::max(peak - mebibytes, 0.0);
}

}  // namespace

MeasuredCase::MeasuredCase(const spec::Case& subject, const protocol::Settings& settings, Session& session,
                           const std::optional<protocol::SpotChecks>& spot_checks,
                           const std::function<void()>& before_set)
    : device_(*session.device),
      switches_(session.switches),
      malloc_(session.setup.malloc),
      settings_(settings),
      own_settings_(subject.settings),
      profiler_(capture::active_profiler()),
      ranges_(capture::ranges_for(subject)),
      attention_(settings_, *ranges_),
      outputs_(attention_),
      costs_(subject, settings_, outputs_) {
  const KeepingWarnings keeping(&kept_);
  const auto make = [&] {
    before_set();
    return session.make_workload(subject, session.build_options(settings));
  };
  timing::Observer* observer = profiler_ ? ranges_.get() : &costs_;
  if (spot_checks) observer = &spot_checker_.emplace(*spot_checks, *observer);
  const auto began = device_.now();
  timer_.emplace(device_, make, settings, *observer);
  // Only its first build in a process imports and compiles.
  if (timer_->workload().first_call_ms && std::exchange(session.loaded_case, subject.key) != subject.key)
    loading_ = device_.now() - began;
  if (spot_checker_) spot_checker_->watch(timer_->workload());
}

protocol::Measurement MeasuredCase::measure() {
  const KeepingWarnings keeping(&kept_);
  auto measurement = timer_->measure([&](auto& pass) { set_workspace_apart(device_, pass); });
  if (!profiler_) costs_.add_costs(timer_->workload(), measurement);
  add_what_was_watched(measurement);
  return measurement;
}

protocol::Staged MeasuredCase::stage(protocol::Pass pass, std::uint64_t first_draw) {
  const KeepingWarnings keeping(&kept_);
  costs_.stand_aside();
  staged_pass_ = pass;
  const auto began = device_.now();
  staged_ = timer_->pass_timer(pass);
  if (!staged_) return {.has_pass = false, .loading = loading_.count()};
  staged_->probe();
  const Milliseconds loading = device_.asynchronous() ? device_.now() - began : std::chrono::nanoseconds();
  return {.sample_cost = staged_->warm_up_briefly(first_draw).count(),
          .metric = staged_->metric(),
          .loading = (loading_ + loading).count(),
          .starts_cold = needs_a_call_to_refill_tlb()};
}

// There is no telling which of several threads will want a page, or where another allocator's blocks lie.
bool MeasuredCase::needs_a_call_to_refill_tlb() const {
  return !device_.asynchronous() &&
         (at::get_num_threads() > 1 || !retains_tensors() || outputs_.saw_foreign_memory());
}

timing::PassTimer& MeasuredCase::staged_timer() {
  if (!staged_) throw std::logic_error("the staged case has no such pass");
  return *staged_;
}

void MeasuredCase::take(const protocol::Turn& turn) {
  const KeepingWarnings keeping(&kept_);
  switches_.adopt(own_settings_);
  staged_timer().take_turn(turn.discarded, turn.samples);
}

protocol::Measurement MeasuredCase::collect() {
  const KeepingWarnings keeping(&kept_);
  switches_.adopt(own_settings_);
  auto measurement = timer_->finish(staged_pass_, staged_timer());
  staged_.reset();
  add_what_was_watched(measurement);
  return measurement;
}

void MeasuredCase::add_what_was_watched(protocol::Measurement& measurement) {
  measurement.profiler = profiler_;
  if (profiler_)
    measurement.warnings.push_back(
        {"profiler", "measured under " + *profiler_ + ", which adds to every time"});
  else if (device_.asynchronous())
    warn_of_python_overrides(timer_->workload(), settings_, measurement);
  if (!profiler_) attention_.add_backend(timer_->workload(), own_settings_, measurement);
  warn_if_rotation_is_warm(device_, measurement);
  if (malloc_ == protocol::Malloc::retain) advise_longer_warmup(measurement.warnings);
  if (outputs_.saw_non_finite() && !timer_->workload().random)
    measurement.warnings.push_back(
        {"not finite", "the output holds NaN or infinities, which can change the time"});
  for (const auto& text : kept_.texts) measurement.warnings.push_back({"libtorch", text});
  if (spot_checker_) spot_checker_->finish(measurement);
}

}  // namespace opbench::worker
