#include <c10/util/Exception.h>

#include <set>

#include "runtime/timing/case_timer.h"
#include "runtime/timing/self_test.h"
#include "worker/capture/ranges.h"
#include "worker/costs.h"
#include "worker/handlers.h"
#include "worker/output_watch.h"

namespace opbench::worker {
namespace {

/// Keeps each of libtorch's warnings once. Printing one at every call would be timed.
class KeptWarnings : public c10::WarningHandler {
 public:
  void process(const c10::Warning& warning) override { texts.insert(warning.msg()); }
  std::set<std::string> texts;
};

/// Sets are counted by their size, but a lookup reads little of its table.
void warn_if_rotation_is_warm(const device::Device& device, protocol::Measurement& measurement) {
  const auto said = [](const std::string& warning) { return warning.starts_with("rotation:"); };
  const auto& read = measurement.forward.bytes_read;
  if (!measurement.input_sets || !read || std::ranges::any_of(measurement.warnings, said)) return;
  const auto bytes = std::llround(static_cast<double>(*measurement.input_sets) * *read);
  if (bytes == 0 || bytes >= device.cache_bytes()) return;
  measurement.warnings.push_back(text::concat(
      "rotation: the calls read only ", text::bytes(bytes), " of their inputs, which fits the cache of ",
      text::bytes(device.cache_bytes()), ", so the data is not cold; use discrete mode"));
}

protocol::Measurement measure_case(const protocol::Measure& request, Session& session) {
  KeptWarnings kept;
  const c10::WarningUtils::WarningHandlerGuard keeping(&kept);
  const auto ranges = capture::ranges_for(request.subject);
  const auto make = [&] {
    return ops::make_workload(request.subject, session.build_options(request.settings));
  };
  const auto profiler = capture::active_profiler();
  OutputWatch outputs(*ranges);
  CostObserver costs(request.settings, outputs);
  timing::CaseTimer timer(*session.device, make, request.settings, profiler ? *ranges : costs);
  auto measurement = timer.measure();

  measurement.profiler = profiler;
  if (measurement.profiler) {
    measurement.warnings.push_back("profiler: measured under " + *measurement.profiler +
                                   ", which adds to every time; run without it for true times");
  } else {
    costs.add_costs(timer.workload(), measurement);
  }
  warn_if_rotation_is_warm(*session.device, measurement);
  if (outputs.saw_non_finite() && !timer.workload().random) {
    measurement.warnings.emplace_back(
        "not finite: the output holds NaN or infinities, which can change the time; give the inputs a "
        "value_range that suits the operator");
  }
  for (const auto& text : kept.texts) measurement.warnings.push_back("libtorch: " + text);
  return measurement;
}

}  // namespace

void serve_measure(Handlers& handlers) {
  handlers.on<protocol::Resolve>([](const protocol::Resolve& request, Session&) {
    std::vector<std::string> errors;
    for (const auto& c : request.cases) {
      try {
        ops::resolve(c);
      } catch (const InputError& error) {
        const std::string message = error.what();
        errors.push_back(message.starts_with(c.origin) ? message : c.origin + ": " + message);
      }
    }
    return errors;
  });
  handlers.on<protocol::Measure>([](const protocol::Measure& request, Session& session) {
    // What the last case left in the pools would decide where this one's tensors lie, and if they fit.
    session.device->release_memory();
    return measure_case(request, session);
  });
}

void serve_self_test(Handlers& handlers) {
  handlers.on<protocol::SelfTest>(
      [](const protocol::SelfTest&, Session& session) { return timing::self_test(*session.device); });
}

}  // namespace opbench::worker
