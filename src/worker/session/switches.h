#pragma once

#include <array>
#include <optional>

#include "runtime/device/device.h"
#include "spec/case/case_settings.h"

namespace opbench::worker {

/// Throws InputError for a setting that cannot take effect on this device, or with this libtorch.
void check_effect(const spec::CaseSettings& settings, const device::Device& device);

/// Keeps PyTorch's process-wide switches as the current case's settings ask. Autocast and compiling are no
/// such switches: they are part of the case's call.
///
/// A switch stays until another case is adopted, and is not put back after each request, because changing the
/// threads empties oneDNN's caches, and that would fall into every turn of `ab`.
class Switches {
 public:
  Switches() = default;
  Switches(const Switches&) = delete;
  Switches& operator=(const Switches&) = delete;
  ~Switches();

  /// Sets those that `settings` gives, and puts the others back as they were before any case set them.
  void adopt(const spec::CaseSettings& settings);

 private:
  // What each switch was, for as long as a case overrides it. opbench.compare has several sessions in one
  // process, and with a record each, one would take another's override for the original.
  inline static std::optional<int> threads_;
  inline static std::optional<bool> tf32_matmul_, tf32_cudnn_, mkldnn_, cudnn_, flush_denormal_;
  inline static std::array<std::optional<bool>, 5> attention_;
};

}  // namespace opbench::worker
