#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <ostream>
#include <set>
#include <string>

#include "text/json.h"
#include "trace/read/execution_trace.h"

// Each case is recorded into files of its own, so that a crash costs no other's. These join them as they
// come, into what one unbroken recording would have written. The parts must have been loaded with their JSON
// kept.
namespace opbench::profilers {

/// A trace's top-level members, each as JSON text.
using TraceHeader = std::map<std::string, std::string>;

/// Keeps ids apart that a new worker or recording counts from the start again.
class IdShift {
 public:
  /// The ids that follow are `lowest` or more.
  void restart(std::int64_t lowest = 1) { offset_ = highest_ - lowest + 1; }
  /// Zero stands for no id, and stays.
  void apply(Json& id) {
    if (!id.is_number_integer() || id == 0) return;
    id = id.get<std::int64_t>() + offset_;
    highest_ = std::max(highest_, id.get<std::int64_t>());
  }

 private:
  std::int64_t offset_ = 0, highest_ = 1;  // 1 is the root's.
};

class JoinedExecutionTrace {
 public:
  /// `records` numbers the record functions, which link the two kinds of trace.
  JoinedExecutionTrace(std::ostream& out, IdShift& records) : out_(out), records_(records) {}
  void add(const trace::ExecutionTrace& part);
  void finish();

 private:
  void begin(const TraceHeader& header);
  void write(const Json& node);

  std::ostream& out_;
  IdShift& records_;
  IdShift ids_;
  Json run_label_;
  std::string finish_ts_ = "0";
  std::map<std::int64_t, std::int64_t> threads_;  ///< Each thread's node.
  bool begun_ = false;
};

class JoinedKinetoTrace {
 public:
  JoinedKinetoTrace(std::ostream& out, IdShift& records);
  /// `pid` is that of the worker that wrote it.
  void add(const trace::Timeline& part, std::int64_t pid);
  void finish();

 private:
  void renumber(Json& event, std::int64_t pid);
  void write(const Json& event);

  std::ostream& out_;
  IdShift& records_;
  IdShift external_, correlations_;
  TraceHeader header_{{"schemaVersion", "1"}};
  Json run_label_;
  std::set<std::string> metadata_;
  std::int64_t first_pid_ = 0, last_pid_ = 0;
  const char* separator_ = "\n";
};

/// Whether a name is PARAM's "[param|DEVICE]".
inline bool is_run_label(const std::string& name) {
  return name.starts_with("[param|") && std::ranges::count(name, '|') == 1;
}

}  // namespace opbench::profilers
