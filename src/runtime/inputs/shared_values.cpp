#include "runtime/inputs/shared_values.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

#include "protocol/turns.h"
#include "text/strings.h"

namespace opbench::inputs {
namespace {

constexpr std::size_t least_shared = 64 << 10, most_in_all = 512 << 20;

int shared_file = -1;

/// Stands before its values in the file. It is written after them, so a killed worker leaves no half of one.
struct SharedRecord {
  std::size_t key = 0, size = 0;
  Random afterwards{0};
};
constexpr auto header = static_cast<off_t>(sizeof(SharedRecord));

/// Both sides may be making their inputs at once. Unlike flock's, this lock ends with a killed worker even if
/// that has children.
struct FileLock {
  static void set(short kind) {
    struct flock whole_file{};
    whole_file.l_type = kind;
    TEMP_FAILURE_RETRY(fcntl(shared_file, F_SETLKW, &whole_file));
  }
  explicit FileLock(short kind) { set(kind); }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { set(F_UNLCK); }
};

/// The record of `key` and its place. If there is none, one of no size, and the place for the next.
std::pair<SharedRecord, off_t> find_record(std::size_t key) {
  off_t at = 0;
  for (SharedRecord record; pread(shared_file, &record, header, at) == header && record.size > 0;
       at += header + static_cast<off_t>(record.size)) {
    if (record.key == key) return {record, at};
  }
  return {{}, at};
}

bool read_values(std::size_t key, std::span<std::byte> bytes, Random& random) {
  const FileLock lock(F_RDLCK);
  const auto [record, at] = find_record(key);
  if (record.size == 0 || pread(shared_file, bytes.data(), bytes.size(), at + header) != std::ssize(bytes))
    return false;
  random = record.afterwards;
  return true;
}

void write_values(const SharedRecord& record, std::span<const std::byte> bytes) {
  const FileLock lock(F_WRLCK);
  const auto [known, at] = find_record(record.key);
  if (known.size == 0 && at + bytes.size() <= most_in_all && ftruncate(shared_file, at) == 0 &&
      pwrite(shared_file, bytes.data(), bytes.size(), at + header) == std::ssize(bytes))
    std::ignore = pwrite(shared_file, &record, header, at);
}

}  // namespace

void share_values_in(const std::string& path) {
  if (shared_file >= 0) return;
  // In a container, the same path may lead to a file of some other process.
  std::error_code unreachable;
  const std::string target = std::filesystem::read_symlink(path, unreachable);
  if (target.starts_with(text::concat("/memfd:", protocol::shared_values_name)))
    shared_file = open(path.c_str(), O_RDWR | O_CLOEXEC);
}

void generate_once(const std::string& recipe, std::span<std::byte> bytes, Random& random,
                   const std::function<void()>& generate) {
  if (shared_file < 0 || bytes.size() < least_shared) return generate();
  const std::size_t key =
      std::hash<std::string>()(text::concat(recipe, ' ', bytes.size(), ' ', Random(random).next()));
  if (read_values(key, bytes, random)) return;
  generate();
  write_values({key, bytes.size(), random}, bytes);
}

}  // namespace opbench::inputs
