#pragma once

#include <c10/util/Exception.h>

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "protocol/turns.h"
#include "runtime/timing/case_timer.h"
#include "worker/check/spot_checker.h"
#include "worker/measure/attention_watch.h"
#include "worker/measure/costs.h"
#include "worker/measure/output_watch.h"
#include "worker/session/session.h"

namespace opbench::worker {

/// A case on its way to a Measurement, with all that watches its calls. `run` has it measured at one go, and
/// `ab` one pass in turns.
class MeasuredCase {
 public:
  /// `before_set` is called before each input set is made. The session must outlive the case.
  MeasuredCase(
      const spec::Case& subject, const protocol::Settings& settings, Session& session,
      const std::optional<protocol::SpotChecks>& spot_checks,
      const std::function<void()>& before_set = [] {});

  protocol::Measurement measure();

  protocol::Staged stage(protocol::Pass pass, std::uint64_t first_draw);
  void take(const protocol::Turn& turn);
  protocol::Measurement collect();

 private:
  /// Keeps each of libtorch's warnings once. Printing one at every call would be timed.
  struct KeptWarnings : c10::WarningHandler {
    void process(const c10::Warning& warning) override { texts.insert(warning.msg()); }
    std::set<std::string> texts;
  };

  bool needs_a_call_to_refill_tlb() const;
  timing::PassTimer& staged_timer();
  void add_what_was_watched(protocol::Measurement& measurement);

  device::Device& device_;
  Switches& switches_;
  protocol::Malloc malloc_;
  protocol::Settings settings_;
  spec::CaseSettings own_settings_;
  KeptWarnings kept_;
  std::optional<std::string> profiler_;
  std::unique_ptr<timing::Observer> ranges_;
  AttentionWatch attention_;
  OutputWatch outputs_;
  CostObserver costs_;
  std::optional<check::SpotChecker> spot_checker_;
  std::optional<timing::CaseTimer> timer_;
  Milliseconds loading_{};  ///< What Python took to get the case ready.
  protocol::Pass staged_pass_ = protocol::Pass::forward;
  std::unique_ptr<timing::PassTimer> staged_;
};

}  // namespace opbench::worker
