#pragma once

#include <optional>
#include <vector>

#include "compare/compared_pass.h"
#include "compare/counted_work.h"
#include "numerics/referee.h"

namespace opbench::compare {

/// A case of A and its case of B while they are compared: their passes, and what holds for all of those.
class ComparedCase {
 public:
  /// `cases` must outlive it. The forward pass comes first. `referee` is null where nothing is checked.
  ComparedCase(const PerSide<spec::Case>& cases, std::vector<ComparedPass> passes,
               const protocol::Settings& settings, numerics::Referee* referee);

  const PerSide<spec::Case>& cases() const { return *cases_; }

  /// Gives one of its passes a round.
  void run_round(ComparedPass& pass, Sides& sides, const Spending& start_up);

  /// Once its passes have had their own time, checks B's outputs and counts A's work. The workers must be
  /// those of its last round, which have loaded and compiled it.
  void follow_up(Sides& sides);

  std::vector<ComparedPass> passes;
  bool counts_work = false;  ///< Only one of a baseline's variants has to.
  std::optional<CountedWork> work;

 private:
  void check_outputs(Sides& sides);
  void count_work(Sides& sides);

  const PerSide<spec::Case>* cases_;
  protocol::Settings settings_;
  numerics::Referee* referee_;
  bool followed_up_ = false;
};

}  // namespace opbench::compare
