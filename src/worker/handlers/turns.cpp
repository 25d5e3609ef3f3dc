#include "protocol/turns.h"

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>
#include <random>
#include <stdexcept>

#include "runtime/timing/case_timer.h"
#include "stats/summary.h"
#include "worker/handlers.h"

namespace opbench::worker {
namespace {

/// Blocks of random sizes that shift what is allocated next. How tensors line up with each other in the
/// caches can be worth several percent, and without this a side would have the same luck every time.
class HeapPadding {
 public:
  explicit HeapPadding(std::uint64_t seed) : random_(seed) {}

  void add() {
    std::uniform_real_distribution<double> log_size(4, 17);
    for (int i = 0; i < 16; ++i) {
      blocks_.push_back(
          std::make_unique_for_overwrite<char[]>(static_cast<std::size_t>(std::exp2(log_size(random_)))));
    }
  }

 private:
  std::mt19937_64 random_;
  std::vector<std::unique_ptr<char[]>> blocks_;
};

class StagedCase {
 public:
  StagedCase(const protocol::Stage& request, Session& session)
      : request_(request),
        padding_(request.layout),
        timer_(
            *session.device,
            [this, &session] {
              padding_.add();
              return ops::make_workload(request_.subject, session.build_options(request_.settings));
            },
            request_.settings, observer_) {
    padding_.add();
    sampler_ = timer_.sampler(request_.pass);
  }

  /// Little is needed beyond the first call, since both sides are equally new.
  protocol::Staged warm_up() {
    if (!sampler_) return {.has_pass = false};
    constexpr Milliseconds enough(0.5), too_slow_to_repeat(100);
    Milliseconds cheapest = cost_of_a_sample(), spent{};
    const auto& given = request_.settings.warmup;
    for (std::int64_t taken = 1; given ? taken < *given : spent < enough && cheapest < too_slow_to_repeat;
         ++taken) {
      const Milliseconds cost = cost_of_a_sample();
      cheapest = std::min(cheapest, cost);
      spent += cost;
    }
    return {.sample_cost = cheapest.count()};
  }

  double take(const protocol::Turn& turn) {
    if (!sampler_) throw std::logic_error("the staged case has no such pass");
    if (turn.discarded > 0) sample(timing::Phase::warmup, turn.discarded);
    return stats::median(sample(timing::Phase::measure, turn.samples));
  }

 private:
  Milliseconds cost_of_a_sample() {
    const auto start = std::chrono::steady_clock::now();
    sample(timing::Phase::warmup, 1);
    return std::chrono::steady_clock::now() - start;
  }

  std::vector<double> sample(timing::Phase phase, std::size_t count) {
    protocol::Series series;
    if (sampler_->metric() == protocol::Metric::device) {
      sampler_->sample_device_time(phase, count, series);
      return std::move(series.device_time);
    }
    sampler_->sample_time(phase, count, series);
    return std::move(series.time);
  }

  protocol::Stage request_;
  HeapPadding padding_;
  timing::Observer observer_;
  timing::CaseTimer timer_;
  std::unique_ptr<timing::Sampler> sampler_;
};

}  // namespace

void serve_turns(Handlers& handlers) {
  const auto staged = std::make_shared<std::optional<StagedCase>>();
  handlers.on<protocol::Stage>([staged](const protocol::Stage& request, Session& session) {
    staged->reset();
    // Some physical pages are slower than others, and a worker that kept its own would keep that luck.
    session.device->release_memory();
    malloc_trim(0);
    return staged->emplace(request, session).warm_up();
  });
  handlers.on<protocol::Turn>(
      [staged](const protocol::Turn& turn, Session&) { return staged->value().take(turn); });
}

}  // namespace opbench::worker
