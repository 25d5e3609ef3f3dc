#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace opbench::os {

/// Throws std::system_error for errno, with `what` before the system's words.
[[noreturn]] void throw_errno(const std::string& what);

/// Opens /dev/null on those of descriptors 0 to 2 that are closed, since the next file opened would take the
/// number and receive the log. Also makes a limit on file sizes an error that is reported, like a full disk.
void make_writing_safe();

/// Some cluster file systems have no locks, and are used without.
enum class Lock { taken, held_by_another, unsupported };

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

  /// False, with errno set, unless every byte was written.
  [[nodiscard]] bool write_all(std::string_view bytes) const;
  /// Appends what one read gives. False at the end of the data.
  bool read_some(std::string& buffer) const;

  /// Never waits. The lock ends with the descriptor, however the program ends.
  Lock lock() const;
  /// Whether `path` leads to this very file.
  bool is_named(const std::filesystem::path& path) const;

 private:
  int fd_;
};

}  // namespace opbench::os
