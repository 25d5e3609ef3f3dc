#pragma once

#include <map>
#include <span>
#include <thread>
#include <tuple>

#include "numerics/check/check.h"
#include "numerics/kept_calls.h"

namespace opbench::numerics {

struct CheckOptions {
  ToleranceFlags tolerance;
  /// The user's command, less what chooses cases or names outputs. A mismatch's `rerun` begins with it.
  std::vector<std::string> command;
};

/// A case that was timed, and a worker that can run it again.
struct Subject {
  client::Worker& worker;
  const spec::Case& c;
  std::size_t side = 0;
};

/// Does the checks of one command. It asks for timed calls to be kept, and computes references in processes
/// of its own, where the code under test can neither change them nor find them.
class Referee {
 public:
  /// `sides` are the workers that time, the baseline's first.
  Referee(CheckOptions options, std::span<const client::WorkerOptions> sides);

  /// What to send with a protocol::Measure.
  std::optional<protocol::SpotChecks> spot_checks(const spec::Case& c);
  bool has_spot_checks(const spec::Case& c) const;
  /// What to send with a protocol::Stage. `c` is the case to be checked, for the baseline's side too: its
  /// calls are kept in the same way, so that the times stay comparable.
  std::optional<protocol::SpotChecks> spot_checks(std::size_t side, const spec::Case& c, protocol::Pass pass);

  /// Holds a subject to `baseline`. Throws only os::Interrupted, as does the next.
  Checked check(const spec::Case& baseline, const Subject& subject, const protocol::Settings& settings);
  /// Holds a subject to itself in float64. `first` is its first call.
  Checked check_alone(const Subject& subject, const protocol::Settings& settings, const Evaluated& first);

 private:
  using Libraries = std::vector<std::string>;
  client::Worker& process(const std::string& device, const Libraries& libraries);
  /// The baseline's first call, in a process that has loaded as little as it can run with.
  std::pair<CaseInWorker, Evaluated> run_apart(const spec::Case& baseline, const Trial& first,
                                               const std::string& device);
  /// A filter for the id of `chosen` makes the command run the subject.
  Checked hear(const Subject& subject, const spec::Case& chosen,
               const std::function<Standard()>& make_standard);

  CheckOptions options_;
  client::WorkerOptions baseline_;
  Libraries shared_;  ///< Those that the baseline's worker loads, and another side's too.
  KeptCalls kept_;
  /// By thread too, since a process dies with the thread that started it.
  std::map<std::tuple<std::thread::id, std::string, Libraries>, client::Worker> processes_;
  std::map<std::string, Libraries> needed_;  ///< What each baseline operator last ran with.
};

}  // namespace opbench::numerics
