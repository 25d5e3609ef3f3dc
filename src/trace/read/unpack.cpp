#include "trace/read/unpack.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <utility>

#include "os/descriptor.h"
#include "text/units.h"
#include "trace/read/archive.h"

namespace opbench::trace {
namespace {

using Visit = std::function<void(const Member&)>;

constexpr std::size_t block_size = 1 << 16;
constexpr int deepest_archive = 4;

/// Counts what one file on disk inflates to, over all its members and layers.
class InflationLimit {
 public:
  InflationLimit(std::string name, std::optional<std::int64_t> max_bytes)
      : name_(std::move(name)), max_bytes_(max_bytes) {}

  void add_stored(std::int64_t bytes) { stored_ += bytes; }

  void add_inflated(std::int64_t bytes) {
    // Traces compress 10 to 30 times.
    const std::int64_t limit =
        max_bytes_.value_or(std::clamp(200 * stored_, std::int64_t{256} << 20, std::int64_t{16} << 30));
    if (bytes > limit - inflated_) {
      throw InputError(
          fmt::format("{}: it inflates past the limit of {}. If it is a real trace, raise --max-size", name_,
                      text::bytes(static_cast<double>(limit))));
    }
    inflated_ += bytes;
  }

 private:
  std::string name_;
  std::optional<std::int64_t> max_bytes_;
  std::int64_t stored_ = 0, inflated_ = 0;
};

bool is_packed(std::string_view head) {
  for (const std::string_view magic : {"\x1f\x8b", "BZh", "\3757zXZ", "\x28\xb5\x2f\xfd", "PK\x03\x04"}) {
    if (head.starts_with(magic)) return true;
  }
  constexpr std::size_t tar_magic = 257;
  return head.size() > tar_magic && head.substr(tar_magic).starts_with("ustar") &&
         head.find('\0') < tar_magic;
}

/// Hidden files are left out, among them the "._NAME" that macOS adds to archives.
bool may_hold_traces(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  const auto ends_in = [&](const char* suffix) { return name.ends_with(suffix); };
  return !name.starts_with('.') &&
         std::ranges::any_of(std::array{".json", ".gz", ".tgz", ".tar", ".zip", ".bz2", ".xz", ".zst"},
                             ends_in);
}

void unpack_member(const Member& member, InflationLimit& limit, int depth, const Visit& visit) {
  std::string_view head = member.blocks();
  const bool packed = is_packed(head);
  const Member whole{member.name, member.listed,
                     [&] { return head.empty() ? member.blocks() : std::exchange(head, {}); }};
  if (!packed) return visit(whole);
  if (depth == deepest_archive) throw InputError(member.name + ": archives nest too deeply");

  for_each_entry(whole, [&](const std::optional<std::string>& name, const Blocks& stored) {
    const Blocks inflate = [&] {
      const std::string_view block = stored();
      limit.add_inflated(static_cast<std::int64_t>(block.size()));
      return block;
    };
    if (!name) return unpack_member({member.name, member.listed, inflate}, limit, depth + 1, visit);
    limit.add_inflated(512);  // A header, so that endless empty entries meet the limit too.
    if (may_hold_traces(*name))
      unpack_member({member.name + '/' + *name, true, inflate}, limit, depth + 1, visit);
    while (!inflate().empty()) continue;  // What is passed over counts as well.
  });
}

void unpack_file(const std::string& path, bool listed, std::optional<std::int64_t> max_bytes,
                 const Visit& visit) {
  const auto fail = [&] {
    throw InputError(fmt::format("{}: cannot read it: {}", path, std::strerror(errno)));
  };
  const os::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail();
  InflationLimit limit(path, max_bytes);
  std::string block(block_size, '\0');
  const Blocks read = [&] {
    const ssize_t count = ::read(file.get(), block.data(), block.size());
    if (count < 0) fail();
    limit.add_stored(count);
    return std::string_view(block.data(), count);
  };
  unpack_member({path, listed, read}, limit, 0, visit);
}

}  // namespace

void unpack(const std::string& path, std::optional<std::int64_t> max_bytes, const Visit& visit) {
  std::error_code ignored;  // Opening the file gives the reason.
  if (!std::filesystem::is_directory(path, ignored)) return unpack_file(path, false, max_bytes, visit);
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
    if (entry.is_regular_file() && may_hold_traces(entry.path())) files.push_back(entry.path().string());
  }
  std::ranges::sort(files);
  for (const std::string& file : files) unpack_file(file, true, max_bytes, visit);
}

}  // namespace opbench::trace
