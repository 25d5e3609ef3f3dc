#pragma once

#include <ATen/record_function.h>

#include <optional>
#include <set>

#include "opbench/workload.h"
#include "protocol/measurement.h"
#include "runtime/timing/observer.h"
#include "spec/case/case_settings.h"

namespace opbench::worker {

/// Finds which backends of scaled dot product attention a case really runs, from the operators that its first
/// warm-up sample reaches. No measured sample is ever watched.
class AttentionWatch : public timing::ChainedObserver {
 public:
  AttentionWatch(const protocol::Settings& settings, timing::Observer& next)
      : ChainedObserver(&next), settings_(settings) {}
  ~AttentionWatch() override { stop(); }

  void begin(timing::Phase phase, protocol::Pass pass) override;
  void end() override;

  /// Makes a call of its own if it has watched none. Throws InputError if another backend ran than `asked`
  /// allows.
  void add_backend(const Workload& workload, const spec::CaseSettings& asked,
                   protocol::Measurement& measurement);

 private:
  void start();
  void stop();

  const protocol::Settings& settings_;
  std::optional<at::CallbackHandle> callback_;
  std::optional<std::set<spec::Attention>> seen_;
};

}  // namespace opbench::worker
