#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "os/scratch_folder.h"
#include "protocol/evaluation.h"
#include "protocol/spot_checks.h"

namespace opbench::numerics {

/// The folders in which workers leave timed calls, each set of them under a name. Several threads may use it.
class KeptCalls {
 public:
  /// For what is timed once.
  std::optional<protocol::SpotChecks> for_a_run(const std::string& name);
  /// For what is timed on many allocations, of which a random few are looked at. The n-th time, the answer is
  /// the same for every name, so that the sides of a comparison are treated alike.
  std::optional<protocol::SpotChecks> for_an_allocation(const std::string& name);

  /// The files stay until `discard`.
  std::vector<protocol::TimedCalls> read(const std::string& name) const;
  void discard(const std::string& name);

 private:
  std::optional<protocol::SpotChecks> emptied(const std::string& name, std::uint64_t slot, std::size_t calls);
  std::filesystem::path folder_of(const std::string& name) const;

  mutable std::mutex mutex_;
  std::unique_ptr<os::ScratchFolder> root_;
  std::map<std::string, std::uint64_t> allocations_;
  std::uint64_t secret_ = std::random_device()();
};

}  // namespace opbench::numerics
