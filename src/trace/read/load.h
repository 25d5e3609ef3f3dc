#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "trace/read/execution_trace.h"
#include "trace/read/timeline.h"
#include "trace/read/unpack.h"

namespace opbench::trace {

enum class TraceKind { execution, kineto };

/// Only traces of the other kind were found.
struct WrongKind : InputError {
  using InputError::InputError;
};

/// Some ranks, written as "0,2,4-7", or all of them.
class Ranks {
 public:
  Ranks() = default;
  explicit Ranks(const std::string& list);
  bool holds(std::int64_t rank) const;
  /// The lowest that was asked for and is not among `found`.
  std::optional<std::int64_t> first_missing(const std::vector<std::int64_t>& found) const;

 private:
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges_;
};

struct LoadOptions {
  Ranks ranks;
  std::optional<std::int64_t> max_bytes;
  std::optional<TraceKind>
      kind;  ///< Traces of the other kind are passed over, or refused if there is no other.
  bool keep_json = false;
  bool keep_kineto_json = false;  ///< Apart from `keep_json`, since it costs the size of the file.
  bool keep_inputs = false;       ///< Keeps the types and values of events' inputs, beside their shapes.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

struct Trace {
  std::string file;
  /// As the trace states it, else from "rankN" in the file's name, else its place among those of its kind.
  std::int64_t rank = 0;
  std::variant<ExecutionTrace, Timeline> content;
};

/// Reads the traces in a file, an archive or a folder, one at a time. Throws InputError if there are none.
void for_each_trace(const std::string& path, const LoadOptions& options,
                    const std::function<void(Trace)>& visit);

/// The same for one file's bytes.
void for_each_trace(const Member& member, const LoadOptions& options,
                    const std::function<void(Trace)>& visit);

/// The first trace of each kind at a path.
struct FoundTraces {
  std::map<TraceKind, Trace> first;
  std::string ambiguity;  ///< An error for whoever wants the Kineto trace, if there are several.

  bool has(TraceKind kind) const { return first.contains(kind); }
  /// Throws InputError if there are several.
  Trace take(TraceKind kind);
};

/// Throws InputError if there are none, or several execution traces.
FoundTraces find_traces(const std::string& path, const LoadOptions& options);

/// The only trace there. Where there are both kinds and the options name neither, the Kineto trace.
Trace load_one(const std::string& path, const LoadOptions& options);

ExecutionTrace load_execution_trace(const std::string& path, LoadOptions options);
Timeline load_kineto_trace(const std::string& path, LoadOptions options);

}  // namespace opbench::trace
