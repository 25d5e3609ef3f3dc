#pragma once

#include "protocol/settings.h"

namespace opbench::timing {

enum class Phase { warmup, measure };
OPBENCH_ENUM_NAMES(Phase, "warmup", "measure")

class Launcher;

/// Is told, outside the timed region, when a sample's calls begin and end: one call, or a block. Flushes,
/// restoring and a backward pass's forward call lie outside. `end` comes even if a call throws.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void begin(Phase, protocol::Pass) {}
  virtual void end() {}
  /// After `end`, while the last call's outputs are alive.
  virtual void returned(const Launcher&) {}

  /// The hooks above may run behind a GPU's pre-fill, and so must not wait for the device. `inspect` may take
  /// its time: the device is idle, the sample's time and memory have been read, and the last call's outputs
  /// are still alive. An unrecorded sample follows it, to bring the caches back. It is offered after each
  /// measured sample, or on a GPU after each batch of them.
  virtual bool wants_to_inspect(protocol::Pass) { return false; }
  virtual void inspect(protocol::Pass, const Launcher&) {}
};

/// A link in a chain of observers. It tells the next of each sample, as an override must too. Only the first
/// link may inspect.
class ChainedObserver : public Observer {
 public:
  explicit ChainedObserver(Observer* next) : next_(next) {}

  void begin(Phase phase, protocol::Pass pass) override { next_->begin(phase, pass); }
  void end() override { next_->end(); }
  void returned(const Launcher& launcher) override { next_->returned(launcher); }

 private:
  Observer* next_;
};

}  // namespace opbench::timing
