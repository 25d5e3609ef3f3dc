#pragma once

#include <array>
#include <random>

#include "protocol/evaluation.h"
#include "protocol/measurement.h"
#include "protocol/spot_checks.h"
#include "runtime/timing/observer.h"
#include "worker/check/named_tensors.h"

namespace opbench::check {

/// Keeps a random few of the calls that are timed, for --check.
///
/// A kernel must not be able to tell which, or it could work on those alone. So a call is chosen only after
/// it has returned, by numbers that do not come from the seed. Reservoir sampling gives every call the same
/// chance, though nobody knows how many there will be: call n replaces one of the k that are kept with
/// probability k/n. Of 1,000 calls, about 45 are so looked at to keep 8. The sampler records no time that
/// follows a look.
///
/// No input is kept, since its draw's number makes it again, and of each result only an excerpt.
class SpotChecker : public timing::ChainedObserver {
 public:
  SpotChecker(protocol::SpotChecks request, timing::Observer& next);

  /// Must come before the first sample. The workload must outlive the samples.
  void watch(const Workload& workload);

  bool wants_to_inspect(protocol::Pass pass) override;
  void inspect(protocol::Pass pass, const timing::Launcher& launcher) override;

  /// Lists what it kept, in the request's folder.
  void finish(const protocol::Measurement& measurement) const;

 private:
  struct Reservoir {
    std::uint64_t seen = 0;
    std::vector<std::optional<protocol::TimedCall>> kept;
  };

  protocol::TimedCall record(protocol::Pass pass, const timing::Launcher& launcher);

  protocol::SpotChecks request_;
  std::mt19937_64 random_{std::random_device()()};
  std::array<Reservoir, 2> passes_;
  std::uint64_t slot_ = 0;  ///< Where the call that is about to be inspected goes.

  const Workload* workload_ = nullptr;
  std::vector<Named> operands_;  ///< Those of the first input set, for their names.
  std::vector<std::string> gradients_;
};

}  // namespace opbench::check
