#pragma once

#include <array>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "client/worker.h"
#include "protocol/turns.h"
#include "stats/rounds.h"

namespace opbench::compare {

/// Something of side A, then the same of side B.
template <typename T>
using Both = std::array<T, 2>;

/// What came of one pass of one case in one round.
struct Turns {
  std::vector<stats::TurnPair> pairs;
  Both<bool> has_pass{true, true};
  Both<std::string> errors;

  bool ok() const { return has_pass[0] && has_pass[1] && errors[0].empty() && errors[1].empty(); }
};

/// Two workers that take turns. While one runs, the other is paused, or its idle threads would spin.
class Sides {
 public:
  Sides(const Both<client::WorkerOptions>& options, const protocol::Settings& settings);

  client::Worker& worker(std::size_t side) { return side == 0 ? a_ : b_; }

  /// Replaces both processes with fresh ones.
  void renew();

  /// Takes turns in random order for about `time`, on as many fresh allocations as fit, and at least one.
  Turns take_turns(const Both<spec::Case>& cases, protocol::Pass pass, Seconds time);

 private:
  template <typename Request>
  Both<typename Request::Reply> ask_both(const Both<Request>& requests, Turns& turns);

  client::Worker a_, b_;
  protocol::Settings settings_;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace opbench::compare
