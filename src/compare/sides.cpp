#include "compare/sides.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <span>
#include <utility>

#include "client/prototype.h"
#include "compare/comparison.h"
#include "os/affinity.h"
#include "spec/case/device.h"
#include "stats/summary.h"
#include "sweep/selection.h"

namespace opbench::compare {
namespace {

constexpr auto now = std::chrono::steady_clock::now;

std::size_t other_side(std::size_t side) { return side == side_a ? side_b : side_a; }

/// A further allocation is made only if the round has time to use it for this many times as long as that
/// takes.
constexpr int least_use_per_staging = 2;

/// Any Python code reports some loading. A budget can bear this much in each round, and then holds for the
/// wall.
constexpr Seconds longest_charged_loading(0.25);

/// Adds one allocation's turns to a side's. False if the clock changed, so that they cannot be used.
bool add_turns(SideTurns& side, const protocol::Measurement& measurement, protocol::Pass pass,
               std::size_t count, std::size_t samples_a_turn) {
  for (const protocol::Warning& warning : measurement.warnings) keep_if_new(side.warnings, warning);
  if (measurement.attention_backend) side.attention_backend = measurement.attention_backend;
  side.first_call_ms = std::max(side.first_call_ms, measurement.first_call_ms);
  const protocol::PassMeasurement& measured = measurement.of(pass);
  if (std::exchange(side.clock, measured.metric) != measured.metric ||
      measured.samples().size() != count * samples_a_turn)
    return false;
  std::vector<double>& times = side.times.emplace_back();
  for (std::size_t turn = 0; turn < count; ++turn)
    times.push_back(
        stats::median(std::span(measured.samples()).subspan(turn * samples_a_turn, samples_a_turn)));
  return true;
}

/// A process's code and stack addresses can be worth 3% on a short call, and a copy keeps its prototype's.
/// With one prototype for both sides that cancels. With one for each it would be a bias that no number of
/// rounds removes, so sides that cannot share one are started anew each round.
std::shared_ptr<client::Prototype> shared_prototype(const PerSide<client::WorkerOptions>& sides) {
  const auto& [a, b] = sides;
  std::error_code absent;
  if (a.command() != b.command() || a.full_environment() != b.full_environment() ||
      is_socket(a.program, absent))
    return nullptr;
  try {
    return std::make_shared<client::Prototype>(a);
  } catch (const std::system_error&) {
    return nullptr;  // Starting the worker will fail too, and say why.
  }
}

/// The reply to a posted request. If the worker gives none, `turns` is told why.
template <typename Request>
typename Request::Reply reply_of(client::Worker& worker, const Request& request, SideTurns& turns) try {
  return worker.reply_to(request);
} catch (const client::RequestError& error) {
  turns.error = *error.what() != '\0' ? error.what() : name_of(error.status);
  return {};
}

/// Gives what `step` does, with the side's name on its error.
template <typename Step>
auto on_side(std::size_t side, const Step& step) {
  try {
    return step();
  } catch (const InputError& error) {
    throw SideError(fmt::format("side {}: {}", side_name(side), error.what()));
  }
}

}  // namespace

Sides::Sides(PerSide<client::WorkerOptions> options, std::optional<int> core)
    : shared_values_(memfd_create(protocol::shared_values_name, MFD_CLOEXEC)) {
  // This may build a worker, which is no part of starting one.
  for (const std::size_t side : {side_a, side_b})
    in_python_ |= on_side(side, [&] { return options[side].command(); }).size() > 1;
  on_cpu_ = spec::device_type(options[side_a].setup.device) == "cpu";
  if (core) options[side_a].setup.pin = options[side_b].setup.pin = {*core};
  if (core && on_cpu_) spare_cores_ = os::neighbours_of(*core);
  const auto began = now();
  auto prototype = shared_prototype(options);
  options[side_a].prototype = options[side_b].prototype = prototype;
  try {
    start(options);
  } catch (const SideError&) {
    // A GPU's driver refuses a copy if some library woke it in the prototype.
    if (on_cpu_ || !prototype || !prototype->makes_copies()) throw;
    options[side_a].prototype = options[side_b].prototype = prototype = nullptr;
    start(options);
  }
  const bool copies = prototype && prototype->makes_copies();
  spdlog::debug("each round's workers are {}", copies ? "copies of one prototype" : "started anew");
  if (!copies) unused_ = start_up_since(began);
}

void Sides::start(const PerSide<client::WorkerOptions>& options) {
  workers_.clear();
  for (const std::size_t side : {side_a, side_b})
    on_side(side, [&] { workers_.emplace_back(options[side]); });
}

Spending Sides::start_up_since(std::chrono::steady_clock::time_point began) const {
  const Seconds taken = now() - began;
  const bool is_charged = on_cpu_ && (!in_python_ || taken < longest_charged_loading);
  return is_charged ? Spending{.overhead = taken} : Spending{.waiting = taken};
}

Spending Sides::renew(std::size_t leader) {
  leader_ = leader;
  if (const auto first = std::exchange(unused_, std::nullopt)) return *first;
  const auto began = now();
  // An old worker takes as long to exit as a new one to be forked, so it does that on another core.
  move_leader_aside();
  for (const std::size_t side : leader_first()) workers_[side].replace();
  for (const std::size_t side : leader_first()) workers_[side].start();
  return start_up_since(began);
}

PerSide<std::size_t> Sides::leader_first() const { return {leader_, other_side(leader_)}; }

// To one core and not to all of them, since code may size its thread pool by how many it has.
void Sides::move_leader_aside() {
  if (!spare_cores_.empty()) workers_[leader_].move_to({spare_cores_[random_() % spare_cores_.size()]});
}

template <typename Request>
PerSide<typename Request::Reply> Sides::ask_in_turn(const PerSide<Request>& requests,
                                                    PerSide<SideTurns>& turns) {
  PerSide<typename Request::Reply> replies{};
  for (const std::size_t side : leader_first()) {
    workers_[other_side(side)].pause();
    workers_[side].post(requests[side]);
    replies[side] = reply_of(workers_[side], requests[side], turns[side]);
  }
  return replies;
}

template <typename Request>
PerSide<typename Request::Reply> Sides::ask_together(const PerSide<Request>& requests,
                                                     PerSide<SideTurns>& turns) {
  PerSide<typename Request::Reply> replies{};
  move_leader_aside();
  for (const std::size_t side : leader_first()) workers_[side].post(requests[side]);
  const auto read_reply = [&](std::size_t side) {
    replies[side] = reply_of(workers_[side], requests[side], turns[side]);
  };
  // A side whose output is not read would stop, perhaps with a lock that the other waits for.
  auto of_b = std::async(std::launch::async, read_reply, side_b);
  read_reply(side_a);
  of_b.get();
  workers_[leader_].move_to(workers_[leader_].options().setup.pin);
  return replies;
}

PerSide<SideTurns> Sides::take_turns(const RoundPlan& plan, Spending& round) {
  // Waking another core for each turn would take longer than the turn.
  const os::JoinedCpus joined(workers_[side_a].options().setup.pin);
  PerSide<SideTurns> turns;
  const auto both_ran = [&] { return std::ranges::all_of(turns, &SideTurns::ran); };
  const auto without_times = [&] {
    for (SideTurns& side : turns) side.times.clear();
    return turns;
  };
  PerSide<protocol::Stage> stages;
  // The first allocation is the round's overhead. Further ones are a way to use its time.
  std::optional<Seconds> length;
  auto first_ready = now();
  Seconds later_loading{};
  const auto used = [&]() -> Seconds { return now() - first_ready - later_loading; };
  for (bool another_fits = true; another_fits;) {
    const auto began = now();
    const std::uint64_t layout = random_();
    for (const std::size_t side : {side_a, side_b}) {
      stages[side] = plan.stage_of(side);
      stages[side].layout = layout;
      stages[side].shared_values = fmt::format("/proc/{}/fd/{}", getpid(), shared_values_.get());
    }
    const bool together = plan.may_overlap && !spare_cores_.empty();
    const auto staged = together ? ask_together(stages, turns) : ask_in_turn(stages, turns);
    const auto& [in_a, in_b] = staged;
    // It is by the workers' clocks, and must not turn ours back.
    Seconds loading = std::min<Seconds>(
        Milliseconds(together ? std::max(in_a.loading, in_b.loading) : in_a.loading + in_b.loading),
        now() - began);
    if (loading < longest_charged_loading) loading = {};
    const Seconds staging = now() - began - loading;
    round.waiting += loading;
    if (length) {
      later_loading += loading;
    } else {
      round.overhead += staging;
      length = plan.time_for(round);
      first_ready = now();
    }
    for (const std::size_t side : {side_a, side_b}) {
      turns[side].has_pass = staged[side].has_pass;
      if (turns[side].times.empty()) turns[side].clock = staged[side].metric;
    }
    if (!both_ran()) return without_times();
    const PerSide<protocol::Turn> turn = plan.turns_for(staged);

    const Seconds cost = staging + loading;
    another_fits = used() + (Schedule::use_per_staging + 1 + least_use_per_staging) * cost < *length;
    const Seconds until = another_fits ? used() + Schedule::use_per_staging * cost : *length;
    std::size_t count = 0;
    // The sides alternate strictly. A side that had two turns in a row would find its own data and branches
    // in the caches, and read up to a quarter quicker.
    do {
      ask_in_turn(turn, turns);
      ++count;
    } while (both_ran() && used() < until);
    if (!both_ran()) return without_times();

    const auto measured = ask_in_turn(PerSide<protocol::Collect>{}, turns);
    if (!both_ran()) return without_times();
    bool one_clock = true;
    for (const std::size_t side : {side_a, side_b})
      one_clock &= add_turns(turns[side], measured[side], stages[side].pass, count, turn[side].samples);
    if (!one_clock || turns[side_a].clock != turns[side_b].clock) return without_times();
  }
  round.turns += used();
  // Moving a side would undo its own choice of CPUs, in just the rounds that it leads.
  if (!plan.may_overlap && !spare_cores_.empty() &&
      !std::ranges::all_of(workers_, &client::Worker::keeps_its_pin))
    spare_cores_.clear();
  spdlog::debug("a round took {} of turns, {} of overhead and {} of waiting", text::duration(round.turns),
                text::duration(round.overhead), text::duration(round.waiting));
  for (const std::size_t side : {side_a, side_b}) {
    spdlog::debug("turns of {} {} in process {}, side {}: {}", sweep::full_id(stages[side_b].subject),
                  name_of(stages[side].pass), workers_[side].generation(), side_name(side),
                  turns[side].times);
  }
  return turns;
}

}  // namespace opbench::compare
