#include "compare/sides.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <span>
#include <utility>

#include "stats/summary.h"
#include "sweep/selection.h"

namespace opbench::compare {
namespace {

/// A shared core changes speed within a millisecond, so turns are as short as the cost of a switch allows.
protocol::Turn turn_for(Milliseconds sample_cost, const protocol::Settings& settings) {
  constexpr Milliseconds length(0.1);
  constexpr double most_samples = 100;
  const auto fitting = static_cast<std::int64_t>(std::clamp(length / sample_cost, 1.0, most_samples));
  // The other side's turn left the caches cold. That matters less if the data is to be cold anyway.
  const Milliseconds hides_it(settings.cache_state() == protocol::Cache::cold ? 0.25 : 20);
  return {.discarded = sample_cost > hides_it ? 0 : static_cast<std::size_t>(1 + fitting / 4),
          .samples = static_cast<std::size_t>(settings.iteration.value_or(fitting))};
}

/// An allocation is used for this many times as long as it took to make, so that most time goes to turns.
constexpr int use_per_staging = 4;
/// The last one of a round is used for at least this many, unless that is longer than the round.
constexpr int least_use_per_staging = 2;

/// Adds one allocation's turns to a side's. False if the clock changed, so that they cannot be used.
bool add_turns(SideTurns& side, const protocol::Measurement& measurement, protocol::Pass pass,
               std::size_t count, std::size_t samples_a_turn) {
  for (const protocol::Warning& warning : measurement.warnings) keep_if_new(side.warnings, warning);
  const protocol::PassMeasurement& measured = measurement.of(pass);
  if (std::exchange(side.clock, measured.metric) != measured.metric ||
      measured.samples().size() != count * samples_a_turn)
    return false;
  for (std::size_t turn = 0; turn < count; ++turn)
    side.times.push_back(
        stats::median(std::span(measured.samples()).subspan(turn * samples_a_turn, samples_a_turn)));
  return true;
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

void keep_if_new(std::vector<protocol::Warning>& warnings, const protocol::Warning& warning) {
  if (std::ranges::count(warnings, warning.heading(), &protocol::Warning::heading) == 0)
    warnings.push_back(warning);
}

Sides::Sides(const PerSide<client::WorkerOptions>& options) {
  for (const client::WorkerOptions& side : options) {
    try {
      workers_.emplace_back(side);
    } catch (const InputError& error) {
      std::string message = fmt::format("side {}: {}", side_name(workers_.size()), error.what());
      const std::string mode =
          workers_.empty() ? "default" : workers_[0].info().device_facts.value("compute_mode", "default");
      if (mode != "default" && message.find(mode) == std::string::npos)
        message += fmt::format(
            "\nThe GPU's compute mode is {}, and side A holds it. ab needs the default mode, or MPS", mode);
      throw InputError(message);
    }
  }
}

std::vector<std::size_t> Sides::random_order(std::size_t count) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random_);
  return order;
}

void Sides::renew() {
  for (const std::size_t side : random_order(workers_.size())) workers_[side].replace();
  for (client::Worker& worker : workers_) worker.start();
}

template <typename RequestOf>
auto Sides::ask_each(std::vector<SideTurns>& turns, const RequestOf& request_of) {
  std::vector<typename decltype(request_of(0))::Reply> replies(turns.size());
  for (const std::size_t place : random_order(turns.size())) {
    client::Worker& asked = workers_[turns[place].side];
    for (client::Worker& other : workers_) {
      if (&other != &asked) other.pause();
    }
    try {
      replies[place] = asked.ask(request_of(turns[place].side));
    } catch (const client::RequestError& error) {
      turns[place].error = *error.what() != '\0' ? error.what() : name_of(error.status);
    }
  }
  return replies;
}

std::vector<SideTurns> Sides::take_turns(const std::vector<std::size_t>& which,
                                         const PerSide<spec::Case>& cases, const protocol::Settings& settings,
                                         protocol::Pass pass, Seconds time) {
  const auto length = std::chrono::duration_cast<std::chrono::nanoseconds>(time);
  const auto end = now() + length;
  const JoinedCpus joined(workers_[0].options().setup.pin);
  std::vector<SideTurns> turns(which.size());
  for (std::size_t place = 0; place < which.size(); ++place) turns[place].side = which[place];
  const auto all_ran = [&] { return std::ranges::all_of(turns, &SideTurns::ran); };
  const auto without_times = [&] {
    for (SideTurns& side : turns) side.times.clear();
    return turns;
  };
  do {
    const auto began = now();
    const std::uint64_t layout = random_();
    const auto staged = ask_each(
        turns, [&](std::size_t side) { return protocol::Stage{cases[side], settings, pass, layout}; });
    Milliseconds loading{};
    for (std::size_t place = 0; place < turns.size(); ++place) {
      loading += Milliseconds(staged[place].loading);
      turns[place].has_pass = staged[place].has_pass;
      if (turns[place].times.empty()) turns[place].clock = staged[place].metric;
    }
    // It is by the workers' clocks, and must not turn ours back.
    loading_ += std::min(std::chrono::duration_cast<std::chrono::nanoseconds>(loading), now() - began);
    if (!all_ran()) return without_times();
    const double slowest = std::ranges::max(staged, {}, &protocol::Staged::sample_cost).sample_cost;
    const protocol::Turn turn = turn_for(Milliseconds(slowest), settings);

    const auto ready = now();
    const auto staging = ready - began;
    const bool another_fits = ready + (use_per_staging + 1 + least_use_per_staging) * staging < end;
    const auto until = another_fits
                           ? ready + use_per_staging * staging
                           : std::max(end, ready + std::min(least_use_per_staging * staging, length));
    std::size_t count = 0;
    do {
      ask_each(turns, [&](std::size_t) { return turn; });
      ++count;
    } while (all_ran() && now() < until);
    if (!all_ran()) return without_times();

    const auto measured = ask_each(turns, [](std::size_t) { return protocol::Collect{}; });
    if (!all_ran()) return without_times();
    bool one_clock = true;
    for (std::size_t place = 0; place < turns.size(); ++place)
      one_clock &= add_turns(turns[place], measured[place], pass, count, turn.samples) &&
                   turns[place].clock == turns[0].clock;
    if (!one_clock) return without_times();
  } while (now() < end);
  for (const SideTurns& side : turns) {
    spdlog::debug("turns of {} {} in round {}, side {}: {}", sweep::full_id(cases[0]), name_of(pass),
                  workers_[0].generation(), side_name(side.side), side.times);
  }
  return turns;
}

}  // namespace opbench::compare
