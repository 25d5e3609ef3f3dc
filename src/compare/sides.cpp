#include "compare/sides.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

#include "stats/summary.h"
#include "sweep/selection.h"

namespace opbench::compare {
namespace {

/// A shared core changes speed within a millisecond, so turns are as short as the cost of a switch allows.
protocol::Turn turn_for(Milliseconds sample_cost, const protocol::Settings& settings) {
  constexpr Milliseconds length(0.1);
  const auto fitting = static_cast<std::int64_t>(std::clamp(length / sample_cost, 1.0, 100.0));
  // The other side's turn left the caches cold. That matters less if the data is to be cold anyway.
  const Milliseconds hides_it(settings.cache_state() == protocol::Cache::cold ? 0.25 : 20);
  return {.discarded = sample_cost > hides_it ? 0 : static_cast<std::size_t>(1 + fitting / 4),
          .samples = static_cast<std::size_t>(settings.iteration.value_or(fitting))};
}

/// Keeps this thread on the workers' CPUs. Waking another core for each turn would take longer than the turn.
class JoinedCpus {
 public:
  explicit JoinedCpus(const std::vector<int>& cpus) {
    cpu_set_t wanted{};
    for (const int cpu : cpus) CPU_SET(cpu, &wanted);
    joined_ = !cpus.empty() && sched_getaffinity(0, sizeof before_, &before_) == 0 &&
              sched_setaffinity(0, sizeof wanted, &wanted) == 0;
  }
  JoinedCpus(const JoinedCpus&) = delete;
  JoinedCpus& operator=(const JoinedCpus&) = delete;
  ~JoinedCpus() {
    if (joined_) sched_setaffinity(0, sizeof before_, &before_);
  }

 private:
  cpu_set_t before_{};
  bool joined_ = false;
};

}  // namespace

Sides::Sides(const Both<client::WorkerOptions>& options, const protocol::Settings& settings)
    : a_(options[0]), b_(options[1]), settings_(settings) {}

void Sides::renew() {
  const std::size_t first = random_() % 2;
  worker(first).replace();
  worker(1 - first).replace();
  a_.start();
  b_.start();
}

template <typename Request>
Both<typename Request::Reply> Sides::ask_both(const Both<Request>& requests, Turns& turns) {
  Both<typename Request::Reply> replies{};
  const std::size_t first = random_() % 2;
  for (const std::size_t side : {first, 1 - first}) {
    worker(1 - side).pause();
    try {
      replies.at(side) = worker(side).ask(requests.at(side));
    } catch (const client::RequestError& error) {
      turns.errors.at(side) = *error.what() != '\0' ? error.what() : name_of(error.status);
    }
  }
  return replies;
}

Turns Sides::take_turns(const Both<spec::Case>& cases, protocol::Pass pass, Seconds time) {
  using Clock = std::chrono::steady_clock;
  const auto length = std::chrono::duration_cast<Clock::duration>(time);
  const auto end = Clock::now() + length;
  const JoinedCpus joined(a_.options().setup.pin);
  Turns turns;
  do {
    const auto began = Clock::now();
    const std::uint64_t layout = random_();
    const auto staged = ask_both<protocol::Stage>(
        {{{cases[0], settings_, pass, layout}, {cases[1], settings_, pass, layout}}}, turns);
    turns.has_pass = {staged[0].has_pass, staged[1].has_pass};
    if (!turns.ok()) return turns;
    const protocol::Turn turn =
        turn_for(Milliseconds(std::max(staged[0].sample_cost, staged[1].sample_cost)), settings_);

    // Most of the time should go to turns, also where inputs are slow to make.
    const auto now = Clock::now();
    const auto staging = now - began;
    const bool another_fits = now + 7 * staging < end;
    const auto until = another_fits ? now + 4 * staging : std::max(end, now + std::min(2 * staging, length));
    std::size_t count = 0;
    do {
      ask_both<protocol::Turn>({turn, turn}, turns);
      if (!turns.ok()) return turns;
      ++count;
    } while (Clock::now() < until);
    const auto measured = ask_both<protocol::Collect>({}, turns);
    if (!turns.ok()) return turns;
    const auto &a = measured[0].of(pass), &b = measured[1].of(pass);
    const std::size_t all = count * turn.samples;
    if (a.metric != b.metric || a.samples().size() != all || b.samples().size() != all) continue;
    std::vector<Both<double>> taken;
    for (std::size_t first = 0; first < all; first += turn.samples) {
      const auto median = [&](const protocol::PassMeasurement& side) {
        return stats::median(std::span(side.samples()).subspan(first, turn.samples));
      };
      const Both<double> times = taken.emplace_back(Both<double>{median(a), median(b)});
      if (times[0] > 0 && times[1] > 0) turns.pairs.push_back({times[0], times[1]});
    }
    spdlog::debug("turns of {} {} in round {}: {}", sweep::full_id(cases[0]), name_of(pass), a_.generation(),
                  taken);
  } while (Clock::now() < end);
  return turns;
}

}  // namespace opbench::compare
