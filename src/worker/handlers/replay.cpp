// Times and weighs each call of a replay, in iterations apart from those that are measured.
#include "ops/replay/replay.h"

#include <c10/core/GradMode.h>

#include "os/host.h"
#include "stats/summary.h"
#include "worker/handlers/handlers.h"

namespace opbench::worker {
namespace {

void time_replayed_calls(replay::Replay& replay, device::Device& device, Seconds budget,
                         std::vector<protocol::ReplayedCall>& calls) {
  constexpr int most_iterations = 9;
  std::vector<std::vector<double>> samples(calls.size());
  const auto deadline = device.now() + budget;
  for (int iteration = 0; iteration == 0 || (iteration < most_iterations && device.now() < deadline);
       ++iteration) {
    if (iteration > 0) replay.reset();
    device.synchronize();
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const auto start = device.now();
      replay.call(i);
      device.synchronize();
      samples[i].push_back(Milliseconds(device.now() - start).count());
      replay.release(i);
    }
  }
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i].time = stats::median(samples[i]);
}

void weigh_replayed_calls(replay::Replay& replay, device::Device& device,
                          std::vector<protocol::ReplayedCall>& calls) {
  replay.reset();
  // The CPU's allocator keeps no count and no pool.
  const bool cpu = device.torch_device().is_cpu();
  const auto allocated = [&] { return cpu ? replay.held_bytes() : device.memory().allocated; };
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const std::int64_t before = allocated();
    replay.call(i);
    calls[i].allocated = allocated();
    calls[i].growth = calls[i].allocated - before;
    calls[i].reserved = cpu ? os::resident_bytes() : device.memory().reserved;
    replay.release(i);
  }
}

}  // namespace

void serve_replay(Handlers& handlers) {
  handlers.on<protocol::ProfileReplay>([](const protocol::ProfileReplay& request, Session& session) {
    device::Device& device = *session.device;
    device.release_memory();
    replay::Replay replay(request.plan_file, device.torch_device(), request.settings.seed);
    std::vector<protocol::ReplayedCall> calls(replay.size());
    for (std::size_t i = 0; i < calls.size(); ++i) calls[i].skip = replay.skip(i);
    const c10::AutoGradMode no_graph(false);
    time_replayed_calls(replay, device, Seconds(request.settings.max_time), calls);
    if (request.memory) weigh_replayed_calls(replay, device, calls);
    return calls;
  });
}

}  // namespace opbench::worker
