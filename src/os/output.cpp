#include "os/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "text/error.h"
#include "text/strings.h"

namespace opbench::os {
namespace {

namespace fs = std::filesystem;

/// The files that this program reads and writes.
struct {
  std::mutex mutex;
  std::set<fs::path> inputs, outputs;
} in_use;

bool is_among(const fs::path& path, const std::set<fs::path>& files) {
  std::error_code absent;
  return std::ranges::any_of(files, [&](const auto& file) { return equivalent(path, file, absent); });
}

[[noreturn]] void refuse_input(const fs::path& path) {
  throw InputError("writing " + path.string() + " would overwrite an input. Choose another name");
}

/// The file that `path` leads to, which need not exist. Renaming over a link would replace the link.
fs::path behind_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code absent;
  for (int link = 0; link < most_links && is_symlink(path, absent); ++link)
    path = path.parent_path() / read_symlink(path);
  const auto resolved = weakly_canonical(absolute(path), absent);
  return absent ? path : resolved;
}

fs::path draft_of(const fs::path& file) {
  constexpr std::size_t longest_name = 240;
  return file.parent_path() / ('.' + file.filename().string().substr(0, longest_name) + ".partial");
}

}  // namespace

void protect_input(const fs::path& path) {
  if (std::error_code absent; !is_regular_file(path, absent)) return;
  const std::lock_guard lock(in_use.mutex);
  if (is_among(path, in_use.outputs)) refuse_input(path);
  in_use.inputs.insert(path);
}

struct Output::State : std::streambuf {
  fs::path path, target;  ///< As the user named it, and behind any links.
  fs::path draft;         ///< Empty where bytes go to the file itself.
  Descriptor file, older;
  bool regular = false;
  std::array<char, 1 << 16> buffer;
  std::ostream stream{this};

  ~State() override {
    if (!draft.empty()) unlink(draft.c_str());
    const std::lock_guard lock(in_use.mutex);
    in_use.outputs.erase(target);
  }

  [[noreturn]] void refuse() const { throw InputError(WriteError(path, errno).what()); }

  /// Nothing if there is no such file.
  Descriptor open_locked(const fs::path& name, int flags) const {
    while (true) {
      Descriptor opened(open(name.c_str(), flags | O_RDWR | O_APPEND | O_CLOEXEC, 0666));
      if (!opened && (errno != ENOENT || (flags & O_CREAT) != 0)) refuse();
      if (opened && opened.lock() == Lock::held_by_another) {
        throw InputError(path.string() +
                         " is being written by another run. Wait for it, or choose another file");
      }
      // The lock's last holder may have renamed or removed the file since it was opened.
      if (!opened || opened.is_named(name)) return opened;
    }
  }

  int sync() override {
    const std::string_view bytes(pbase(), pptr());
    setp(buffer.begin(), buffer.end());
    if (!file.write_all(bytes)) throw WriteError(path, errno);
    return 0;
  }

  int overflow(int c) override {
    sync();
    return c == EOF ? 0 : sputc(static_cast<char>(c));
  }
};

Output::Output(const fs::path& path, Existing existing) : state_(std::make_unique<State>()) {
  State& s = *state_;
  s.path = path;
  s.stream.exceptions(std::ios::badbit);
  if (path.empty()) throw InputError("an output file's name is empty");
  if (path == "-") throw InputError("\"-\" names no file. Give a file's name, or /dev/stdout");
  std::error_code absent;
  const std::lock_guard lock(in_use.mutex);
  if (is_among(path, in_use.inputs)) refuse_input(path);
  s.regular = !exists(path, absent) || (is_regular_file(path) && !equivalent(path, "/dev/stdout", absent));
  if (!s.regular) {
    s.file = Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!s.file) s.refuse();
    return;
  }
  const auto target = behind_links(path);
  if (!in_use.outputs.insert(target).second)
    throw InputError(path.string() + " is named for two outputs. Give each a file of its own");
  s.target = target;

  if (existing == Existing::keep) s.file = s.open_locked(target, 0);
  if (s.file) return;
  s.file = s.open_locked(draft_of(target), O_CREAT | O_NOFOLLOW);
  s.draft = draft_of(target);
  resize(0);
  s.older = s.open_locked(target, 0);
  struct stat older{};
  if (!s.older || fstat(s.older.get(), &older) != 0) return;
  if (older.st_size > 0 && existing != Existing::replace)
    throw InputError(path.string() + " exists. Choose another file, or replace it with --force");
  fchmod(s.file.get(), older.st_mode);
}

Output::Output(const fs::path& path, const FileMark& kind) : Output(path, Existing::replace) {
  std::string head;
  if (!state_->older || !state_->older.read_some(head) || text::lower(head).find(kind.mark) != head.npos)
    return;
  throw InputError(text::concat("this would overwrite ", path.string(), ", which is not ", kind.name,
                                ". Choose another name, or remove it"));
}

Output::Output(Output&&) noexcept = default;
Output& Output::operator=(Output&&) noexcept = default;
Output::~Output() = default;

const fs::path& Output::path() const { return state_->path; }
const fs::path& Output::current_path() const { return state_->draft.empty() ? path() : state_->draft; }
const Descriptor& Output::descriptor() const { return state_->file; }
bool Output::is_regular() const { return state_->regular; }
std::int64_t Output::size() const { return is_regular() ? lseek(descriptor().get(), 0, SEEK_END) : 0; }
std::ostream& Output::stream() { return state_->stream; }

void Output::write(std::string_view bytes) {
  state_->sync();
  const auto before = size();
  if (descriptor().write_all(bytes)) return;
  const int cause = errno;
  if (is_regular()) resize(before);
  throw WriteError(path(), cause);
}

void Output::resize(std::int64_t wanted) {
  const auto now = size();
  const int file = descriptor().get();
  int cause = wanted > now ? posix_fallocate(file, now, wanted - now) : 0;
  // Where the file system cannot set room aside, a full disk shows at the write.
  if (cause != ENOSPC && cause != EDQUOT && cause != EFBIG) cause = 0;
  if (ftruncate(file, cause == 0 ? wanted : now) != 0) cause = errno;
  if (cause != 0) throw WriteError(path(), cause);
}

void Output::commit() {
  State& s = *state_;
  s.sync();
  if (s.draft.empty()) return;
  if ((fdatasync(s.file.get()) != 0 && errno != EINVAL) || rename(s.draft.c_str(), s.target.c_str()) != 0)
    throw WriteError(s.path, errno);
  s.draft.clear();
  s.older = Descriptor();
}

void write_file(const fs::path& path, std::string_view bytes) {
  Output output(path, Existing::replace);
  output.write(bytes);
  output.commit();
}

}  // namespace opbench::os
