#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/timing/sampler.h"

namespace opbench::timing {

/// Decides how many samples one pass gets, and notes the conditions that they were taken in.
class PassTimer {
 public:
  /// `clocks` gathers the device's worst state over all passes.
  PassTimer(device::Device& device, Sampler& sampler, const protocol::Settings& settings,
            std::optional<protocol::Clocks>& clocks);

  /// `budget` bounds the series whose length the settings leave open.
  protocol::PassMeasurement measure(Milliseconds budget);
  /// What `measure` took of its budget.
  Milliseconds spent() const { return spent_; }

  /// Reasons to doubt what `measure` gave.
  std::vector<std::string> warnings(const protocol::PassMeasurement& measured) const;

 private:
  struct Rule;
  void collect(const Rule& rule, Milliseconds budget, const std::vector<double>& samples,
               const std::function<void(std::size_t)>& take);
  void note_clocks();

  device::Device& device_;
  Sampler& sampler_;
  const protocol::Settings& settings_;
  std::optional<protocol::Clocks>& clocks_;
  std::optional<std::chrono::nanoseconds> clocks_read_;
  Milliseconds spent_{};
  double preempted_share_ = 0;
};

}  // namespace opbench::timing
