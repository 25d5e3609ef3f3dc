#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/timing/sampler.h"

namespace opbench::timing {

/// Gathers one pass's measurement: which clocks it goes by, how many samples each takes, and the conditions
/// that they were taken in. It samples either by the stopping rules (`measure`), or as it is told
/// (`take_turn`).
class PassTimer {
 public:
  /// The device and the settings must outlive it.
  PassTimer(device::Device& device, std::unique_ptr<Sampler> sampler, const protocol::Settings& settings);

  /// Warms up, and samples by each clock. `budget` bounds the series whose length the settings leave open,
  /// and the retaking of throttled samples. Returns what it took of the budget.
  Milliseconds measure(Milliseconds budget);

  /// Makes a GPU's first calls now, where they would otherwise come with the warm-up.
  void probe() { sampler_->probe(); }
  /// Warms up for turns. Returns what taking one sample costs.
  Milliseconds warm_up_briefly(std::uint64_t first_draw = 0);
  /// Adds `count` samples by the metric's clock alone, after `discarded` that are not kept. Their draws
  /// depend only on `first_draw` and on the turn's number, so that all who take turns get the same values.
  void take_turn(std::size_t discarded, std::size_t count);

  /// The clock that summaries go by. Throws if the settings demand events, and those cannot time the call.
  protocol::Clock metric() const;

  /// Moves the pass's samples into `measurement`, and adds its warnings and the GPU's frequencies.
  void finish(protocol::Pass pass, protocol::Measurement& measurement);

 private:
  struct StoppingRule;
  std::vector<protocol::Clock> clocks() const;
  int threads() const;
  void collect(const StoppingRule& rule, Milliseconds budget, protocol::Clock clock, Phase phase);
  void add_samples(protocol::Clock clock, Phase phase, std::size_t count);
  Samples take_unthrottled(protocol::Clock clock, Phase phase, std::size_t count);
  std::vector<protocol::Warning> warnings(protocol::Pass pass);

  device::Device& device_;
  std::unique_ptr<Sampler> sampler_;
  const protocol::Settings& settings_;
  protocol::PassMeasurement result_;
  std::vector<protocol::Frequencies> readings_;  ///< During the samples that were kept.
  Milliseconds time_for_retakes_{};
  std::int64_t retaken_ = 0;
  std::uint64_t draw_of_turn_ = 0;
  Milliseconds watched_{},
      preempted_{};  ///< The time of its samples, and how much of that it waited for a CPU.
};

}  // namespace opbench::timing
