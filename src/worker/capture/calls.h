#pragma once

#include <cstdint>
#include <vector>

#include "protocol/capture.h"
#include "runtime/timing/case_timer.h"
#include "worker/session/session.h"

namespace opbench::capture {

/// A case with its inputs made, whose calls an observer sees one by one.
class WatchedCase {
 public:
  /// All three must outlive it.
  WatchedCase(const protocol::Calls& calls, worker::Session& session, timing::Observer& observer);

  std::vector<protocol::Pass> passes() const;
  /// Warms up, and gives the number of measured calls: none where there is nothing to differentiate.
  std::int64_t run(protocol::Pass pass);

 private:
  const protocol::Calls& calls_;
  timing::CaseTimer timer_;
};

}  // namespace opbench::capture
