#include "numerics/kept_calls.h"

#include <fstream>

#include "text/hash.h"
#include "text/strings.h"

namespace opbench::numerics {
namespace {

/// Of each pass. A kernel that halves its median by idling in half of its calls gets past eight once in 256.
constexpr std::size_t calls_kept = 8;
constexpr std::size_t allocations_kept = 4;

}  // namespace

std::optional<protocol::SpotChecks> KeptCalls::for_a_run(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return emptied(name, 0, calls_kept);
}

std::optional<protocol::SpotChecks> KeptCalls::for_an_allocation(const std::string& name) {
  const std::lock_guard lock(mutex_);
  // Reservoir sampling, as the worker's of the calls. The first has more, since it may be the only one.
  const std::uint64_t before = allocations_[name]++;
  const std::uint64_t slot = before < allocations_kept
                                 ? before
                                 : text::stable_hash(text::concat(secret_, '/', before)) % (before + 1);
  if (slot >= allocations_kept) return std::nullopt;
  return emptied(name, slot, calls_kept / (before == 0 ? 2 : allocations_kept));
}

std::optional<protocol::SpotChecks> KeptCalls::emptied(const std::string& name, std::uint64_t slot,
                                                       std::size_t calls) try {
  if (!root_) root_ = std::make_unique<os::ScratchFolder>();
  const auto folder = folder_of(name) / std::to_string(slot);
  remove_all(folder);
  create_directories(folder);
  return protocol::SpotChecks{folder, calls};
} catch (const std::system_error&) {
  // The timing goes on. The check needs such a folder too, and will say what is wrong.
  return std::nullopt;
}

std::filesystem::path KeptCalls::folder_of(const std::string& name) const {
  return root_->path() / text::hexadecimal(text::stable_hash(name));
}

std::vector<protocol::TimedCalls> KeptCalls::read(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  std::vector<protocol::TimedCalls> all;
  if (!root_) return all;
  std::error_code absent;
  for (const auto& slot : std::filesystem::directory_iterator(folder_of(name), absent)) {
    // An allocation whose turns were cut short has no list.
    std::ifstream file(slot.path() / protocol::TimedCalls::file_name);
    if (const Json list = Json::parse(file, nullptr, /*allow_exceptions=*/false); !list.is_discarded())
      all.push_back(list.get<protocol::TimedCalls>());
  }
  return all;
}

void KeptCalls::discard(const std::string& name) {
  const std::lock_guard lock(mutex_);
  allocations_.erase(name);
  std::error_code ignored;
  if (root_) remove_all(folder_of(name), ignored);
}

}  // namespace opbench::numerics
