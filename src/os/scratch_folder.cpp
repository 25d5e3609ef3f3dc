#include "os/scratch_folder.h"

#include <fcntl.h>

#include <cstdlib>
#include <mutex>

#include "os/host.h"

namespace opbench::os {
namespace {

Descriptor open_folder(const std::filesystem::path& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void remove_stale(const std::filesystem::path& parent, const std::string& pattern) {
  const auto prefix = pattern.substr(0, pattern.rfind('-') + 1);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(parent, ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix) || name.size() != pattern.size()) continue;
    if (const auto folder = open_folder(entry); folder && folder.lock() == Lock::taken)
      remove_all(entry, ignored);
  }
}

}  // namespace

ScratchFolder::ScratchFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const auto parent = std::filesystem::absolute(chosen != nullptr && *chosen != 0 ? chosen : "/tmp");
  // Hosts that share the folder may not see each other's locks, so each looks after its own.
  const std::string pattern = "opbench-scratch-" + host_name() + "-XXXXXX";
  static std::once_flag once;
  std::call_once(once, remove_stale, parent, pattern);
  // Until it is locked, another run may take the new folder for a stale one.
  do {
    std::string name = parent / pattern;
    if (::mkdtemp(name.data()) == nullptr) throw_errno("cannot make a folder in TMPDIR, " + parent.string());
    path_ = name;
    lock_ = open_folder(path_);
    if (!lock_ && errno != ENOENT) throw_errno("cannot open " + name);
  } while (lock_.lock() == Lock::held_by_another || !lock_.is_named(path_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace opbench::os
