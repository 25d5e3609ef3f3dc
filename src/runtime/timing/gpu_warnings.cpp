#include "runtime/timing/gpu_warnings.h"

#include "runtime/timing/sample_warnings.h"
#include "stats/summary.h"

namespace opbench::timing {
namespace {

/// The share of a sample from which the events' own time is worth a warning.
constexpr double notable_overhead = 0.1;
/// Events and kernel records see different calls, so beyond the events' overhead they may differ by this
/// share.
constexpr double clock_tolerance = 0.1;
/// What the device takes to start a first kernel and to retire a last one, which lies outside their records.
constexpr Milliseconds start_and_retire(0.003);

std::optional<Milliseconds> median_of(const std::vector<double>& times) {
  return times.empty() ? std::nullopt : std::optional<Milliseconds>(stats::median(times));
}

}  // namespace

std::string_view explanation(Obstacle obstacle) {
  if (obstacle == Obstacle::waits)
    return "the call waits for the device, or launches more kernels than its queue holds";
  if (obstacle == Obstacle::unseen) return "the call launches nothing on the timed stream";
  return "the call leaves work on a stream that the timed one does not wait for";
}

std::vector<protocol::Warning> gpu_warnings(const protocol::PassMeasurement& measured, const Sampler& sampler,
                                            const protocol::Settings& settings,
                                            const device::Device::Overheads& overheads) {
  using protocol::Clock;
  std::vector<protocol::Warning> found;
  const auto by_events = median_of(measured.measure.by(Clock::device)),
             by_records = median_of(measured.measure.by(Clock::kernel)),
             launch = median_of(sampler.observations().launch_time);
  const auto calls = static_cast<double>(measured.calls_per_sample);

  const Obstacle obstacle = sampler.obstacle();
  if (by_records == Milliseconds()) {
    found.push_back({"no kernel", "the call launches nothing on the device", "use --metric host"});
  } else if (obstacle == Obstacle::unseen && !by_records) {
    found.push_back({"no kernel", text::concat(explanation(obstacle), ", so this is the host's time")});
  } else if (obstacle != Obstacle::none) {
    const auto seen = text::concat(
        explanation(obstacle), ", so events cannot time it, and ",
        by_records ? "its kernel time includes the host's gaps between kernels" : "this is the host's time");
    found.push_back(obstacle == Obstacle::waits ? protocol::Warning("synchronises", seen)
                                                : protocol::Warning("other stream", seen));
  } else if (const auto running = by_records ? by_records : by_events;
             launch && running && *launch > *running) {
    found.push_back(
        {"launch-bound",
         text::concat("the host needs ", text::duration(*launch), " to queue a call that runs in ",
                      text::duration(*running)),
         settings.cuda_graph ? "use --exec-mode continuous, which puts many calls in a graph" : ""});
  }
  if (measured.metric == Clock::device && overheads.event_pair > notable_overhead * calls * *by_events) {
    const double share = std::min(overheads.event_pair / (calls * *by_events), 1.0);
    found.push_back({"event overhead", text::concat("a pair of events with nothing between them reads ",
                                                    text::duration(overheads.event_pair), ", ",
                                                    percent(share), " of a sample")});
  }
  if (by_events && by_records) {
    const Milliseconds slack =
        (overheads.event_pair + start_and_retire) / calls + clock_tolerance * *by_records;
    if (std::chrono::abs(*by_events - *by_records) > slack) {
      found.push_back({"clocks disagree", text::concat("events give ", text::duration(*by_events),
                                                       " and kernel records ", text::duration(*by_records))});
    }
  }
  if (sampler.seeds_its_graph() && measured.calls_per_sample == 1)
    found.push_back({"graph seeds", "each replay first runs two kernels that seed the random generator"});
  return found;
}

}  // namespace opbench::timing
