#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <string>
#include <thread>

#include "os/output.h"
#include "text/json.h"

namespace opbench::results {

/// Appends whole lines to a result file, and syncs them to the disk within a second. Any thread may write.
class Writer {
 public:
  /// Throws InputError. A file that is kept changes at the first write, and one that is replaced at `commit`.
  Writer(const std::filesystem::path& path, os::Existing existing);

  /// Throws os::WriteError, as on a full disk, and leaves the earlier lines intact.
  void write(const Json& line);
  /// Gives a new file its name. A file that is to outlast a kill is committed after its header.
  void commit();

  const std::filesystem::path& path() const { return output_.path(); }
  /// A name beside the file: "_trace.json" gives "out_trace.json" for "out.json".
  std::filesystem::path sibling(const std::string& suffix) const;

 private:
  void mend_last_line();
  void sync_when_written(const std::stop_token& stop);

  os::Output output_;
  bool written_ = false, unsynced_ = false;
  int sync_error_ = 0;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::jthread syncer_;
};

/// Now, as the file's start_time and finish_time give it.
std::string timestamp();

}  // namespace opbench::results
