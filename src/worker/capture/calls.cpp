#include "worker/capture/calls.h"

namespace opbench::capture {
namespace {

/// Blocks and graphs run the same kernels as single calls, and would only blur their count.
protocol::Settings call_by_call(protocol::Settings settings) {
  settings.cache = settings.cache_state();
  settings.same_values = !settings.new_values();
  settings.exec_mode = protocol::Mode::discrete;
  settings.cuda_graph = false;
  settings.rotate.reset();
  return settings;
}

}  // namespace

WatchedCase::WatchedCase(const protocol::Calls& calls, worker::Session& session, timing::Observer& observer)
    : calls_(calls),
      timer_(
          *session.device,
          [&] {
            session.device->release_memory();
            auto options = session.build_options(calls.settings);
            options.named_kernels = true;
            return session.make_workload(calls.subject, options);
          },
          call_by_call(calls.settings), observer) {
  session.device->synchronize();
}

std::vector<protocol::Pass> WatchedCase::passes() const {
  if (!calls_.settings.backward) return {protocol::Pass::forward};
  return {protocol::Pass::forward, protocol::Pass::backward};
}

std::int64_t WatchedCase::run(protocol::Pass pass) {
  const auto sampler = timer_.sampler(pass);
  if (!sampler) return 0;
  sampler->take(protocol::Clock::host, timing::Phase::warmup, calls_.warmup);
  constexpr std::int64_t most_calls = 20000;
  std::int64_t count = 0;
  for (Milliseconds spent{};
       count < calls_.iteration || (spent < Seconds(calls_.least_time) && count < most_calls); ++count) {
    spent += Milliseconds(sampler->take(protocol::Clock::host, timing::Phase::measure, 1).times.front());
  }
  return count;
}

}  // namespace opbench::capture
