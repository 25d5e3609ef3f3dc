#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "compare/lineup.h"
#include "compare/schedule.h"
#include "os/descriptor.h"
#include "protocol/turns.h"
#include "text/error.h"

namespace opbench::compare {

/// A side's worker, library or operator is missing or broken, so that nothing can be compared.
struct SideError : InputError {
  using InputError::InputError;
};

/// What one side made of one pass of one case in one round.
struct SideTurns {
  bool has_pass = true;
  std::string error;
  protocol::Clock clock = protocol::Clock::host;
  std::vector<std::vector<double>> times;  ///< For each allocation, the median of each turn.
  std::vector<protocol::Warning> warnings;
  std::optional<std::string> attention_backend;
  std::optional<double> first_call_ms;

  bool ran() const { return has_pass && error.empty(); }
};

/// What one pass of one case wants of a round.
struct RoundPlan {
  /// Gives a side's request for each allocation, but for its layout.
  std::function<protocol::Stage(std::size_t side)> stage_of;
  /// Gives the turns for an allocation, once both sides have made it.
  std::function<PerSide<protocol::Turn>(const PerSide<protocol::Staged>&)> turns_for;
  /// Says how long the turns should last, given what the round has cost before them.
  std::function<Seconds(const Spending&)> time_for;
  /// Whether both sides may make their inputs and first calls at once. Never in the first round.
  bool may_overlap = false;
};

/// A worker for each side. They take turns, and while one runs the other is paused, or its idle threads would
/// spin.
class Sides {
 public:
  /// With a `core`, both are timed on that one. Throws SideError if a worker cannot start. The other members
  /// throw InputError for that.
  Sides(PerSide<client::WorkerOptions> options, std::optional<int> core);

  client::Worker& worker(std::size_t side) { return workers_[side]; }

  /// Begins a round: has both sides in processes that have timed nothing, and gives what starting them cost.
  /// Until the next, `leader` is the first to start, to make its inputs and to take a turn.
  Spending renew(std::size_t leader);
  std::size_t leader() const { return leader_; }
  /// Makes `renew` replace the processes, though they have timed nothing.
  void mark_used() { unused_.reset(); }

  /// Has the sides take turns, on as many fresh allocations as fit and at least one, and adds
  /// the time to `round`. It ends at once, with no times, if a side cannot run or the sides' clocks differ.
  PerSide<SideTurns> take_turns(const RoundPlan& plan, Spending& round);

 private:
  void start(const PerSide<client::WorkerOptions>& options);
  Spending start_up_since(std::chrono::steady_clock::time_point began) const;
  PerSide<std::size_t> leader_first() const;
  void move_leader_aside();
  /// These give each side its request, and `turns` takes the errors. The second is for work that is not
  /// timed.
  template <typename Request>
  PerSide<typename Request::Reply> ask_in_turn(const PerSide<Request>& requests, PerSide<SideTurns>& turns);
  template <typename Request>
  PerSide<typename Request::Reply> ask_together(const PerSide<Request>& requests, PerSide<SideTurns>& turns);

  os::Descriptor shared_values_;
  std::deque<client::Worker> workers_;
  std::size_t leader_ = side_a;
  std::vector<int> spare_cores_;  ///< Where one side can do untimed work while the other does its own.
  bool on_cpu_ = true, in_python_ = false;
  std::optional<Spending> unused_;  ///< What the first processes cost, while they can serve a round.
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace opbench::compare
