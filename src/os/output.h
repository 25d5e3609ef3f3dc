#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <system_error>

#include "os/descriptor.h"

// The one way in which opbench writes a file.
//
// An Output is made before the work that fills it, so that a bad name costs nothing. Its bytes go to a draft,
// ".NAME.partial" in the same folder, which `commit` renames over NAME. Whatever ends the program, NAME is
// then the old file or the whole new one. The draft's name is fixed, so a lock on it keeps out a second
// writer, and a draft that a killed run left is taken over by the next.
//
// A file that grows is committed once it is readable, and written to after that; the lock goes with it.
// Devices and pipes, such as /dev/stdout, are written directly.
namespace opbench::os {

/// A write failed, as on a full disk. The program exits 1.
struct WriteError : std::system_error {
  WriteError(const std::filesystem::path& path, int cause)
      : system_error(cause, std::generic_category(), "cannot write " + path.string()) {}
};

/// From now on no Output may be this file, not even with --force. Throws InputError if one is already.
void protect_input(const std::filesystem::path& path);

/// What to do with a file that has an output's name and is not empty.
enum class Existing { refuse, replace, keep };

/// Tells a kind of file by some lower-case text near its start, in any letter case.
struct FileMark {
  std::string name, mark;  ///< "a page", "<!doctype html".
};

class Output {
 public:
  /// Changes no file but the draft. Throws InputError.
  Output(const std::filesystem::path& path, Existing existing);
  /// Replaces only an older file of its kind, so that a slip such as `--html *.json` costs nothing.
  Output(const std::filesystem::path& path, const FileMark& kind);
  Output(Output&&) noexcept;
  Output& operator=(Output&&) noexcept;
  /// Removes a draft that was not committed.
  ~Output();

  const std::filesystem::path& path() const;
  /// Where the bytes go now, for a library that opens files itself: the draft, and then `path`.
  const std::filesystem::path& current_path() const;
  const Descriptor& descriptor() const;
  /// False for a device or a pipe.
  bool is_regular() const;
  std::int64_t size() const;

  // All of these throw WriteError.

  /// Buffered, and flushed by `commit`.
  std::ostream& stream();
  /// Appends all of `bytes` or, to a regular file, none.
  void write(std::string_view bytes);
  /// Cuts the file, or makes it longer and takes the room on the disk.
  void resize(std::int64_t size);
  /// Gives the draft its name. Later calls only flush.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Replaces `path` in one step. Throws InputError and WriteError.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace opbench::os
