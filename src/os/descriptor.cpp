#include "os/descriptor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace opbench::os {

void throw_errno(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

void make_writing_safe() {
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(standard, F_GETFD) < 0) open("/dev/null", O_RDWR);
  std::signal(SIGXFSZ, SIG_IGN);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto written = ::write(fd_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

bool Descriptor::read_some(std::string& buffer) const {
  std::array<char, 1 << 16> chunk;
  ssize_t count = 0;
  do {
    count = ::read(fd_, chunk.data(), chunk.size());
  } while (count < 0 && errno == EINTR);
  if (count > 0) buffer.append(chunk.data(), count);
  return count > 0;
}

Lock Descriptor::lock() const {
  if (flock(fd_, LOCK_EX | LOCK_NB) == 0) return Lock::taken;
  return errno == EWOULDBLOCK ? Lock::held_by_another : Lock::unsupported;
}

bool Descriptor::is_named(const std::filesystem::path& path) const {
  struct stat opened{}, named{};
  return fstat(fd_, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

}  // namespace opbench::os
