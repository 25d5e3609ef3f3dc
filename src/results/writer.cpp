#include "results/writer.h"

#include <unistd.h>

#include <chrono>
#include <ctime>

#include "results/lines.h"

namespace opbench::results {
namespace {

/// What follows the last line end of a file of `size` bytes.
std::string unfinished_line(const os::Descriptor& file, std::int64_t size) {
  std::string tail;
  for (std::int64_t length = 4096;; length *= 4) {
    tail.resize(std::min(length, size));
    const auto wanted = static_cast<ssize_t>(tail.size());
    if (pread(file.get(), tail.data(), tail.size(), size - wanted) != wanted) os::throw_errno("read");
    const auto line_end = tail.rfind('\n');
    if (line_end != std::string::npos || wanted == size) return tail.substr(line_end + 1);
  }
}

}  // namespace

Writer::Writer(const std::filesystem::path& path, os::Existing existing)
    : output_(path, existing), syncer_([this](const std::stop_token& stop) { sync_when_written(stop); }) {}

void Writer::mend_last_line() {
  const auto size = output_.size();
  const std::string last = size > 0 ? unfinished_line(output_.descriptor(), size) : "";
  if (is_torn(last)) {
    output_.resize(size - std::ssize(last));
  } else if (!last.empty()) {
    output_.write("\n");
  }
}

void Writer::write(const Json& line) {
  const std::string bytes = to_line(line) + '\n';
  const std::lock_guard lock(mutex_);
  if (sync_error_ != 0) throw os::WriteError(path(), sync_error_);
  if (!std::exchange(written_, true)) mend_last_line();
  output_.write(bytes);
  if (output_.is_regular() && !std::exchange(unsynced_, true)) wake_.notify_one();
}

void Writer::commit() {
  const std::lock_guard lock(mutex_);
  output_.commit();
}

void Writer::sync_when_written(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return unsynced_; })) {
    wake_.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
    unsynced_ = false;
    lock.unlock();
    const int error = fdatasync(output_.descriptor().get()) == 0 || errno == EINVAL ? 0 : errno;
    lock.lock();
    if (error != 0) sync_error_ = error;
  }
}

std::filesystem::path Writer::sibling(const std::string& suffix) const {
  return std::filesystem::path(path()).replace_extension().concat(suffix);
}

std::string timestamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  char text[32];
  return {text, std::strftime(text, sizeof text, "%FT%T%z", localtime_r(&now, &local))};
}

}  // namespace opbench::results
