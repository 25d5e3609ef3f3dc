#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "trace/read/json_reader.h"
#include "trace/read/timeline.h"

namespace opbench::trace {

/// Builds a timeline from the parts of a Kineto file, which may come in any order.
class KinetoReader {
 public:
  explicit KinetoReader(JsonReader& json) : json_(json) {}

  /// Reads the value of a top-level key other than `traceEvents`. False, with nothing read, for an unknown
  /// key.
  bool read_header(Key key);
  void read_events(bool keep_json);
  /// Makes operators keep their `details`.
  void keep_inputs() { keep_inputs_ = true; }
  std::optional<std::int64_t> rank() const { return timeline_.rank; }
  Timeline finish(const std::string& file, std::vector<std::string>& warnings);

 private:
  struct Category {
    std::int64_t events = 0;
    /// What its spans are, if they are kept. For `module` and the old mixed categories, the name decides.
    std::optional<SpanKind> kind;
    bool mixed = false;
    std::map<std::int64_t, Flow>* flows = nullptr;  ///< Where its arrows go, if they are kept.
    std::int64_t dropped_spans = 0;
  };
  /// What the event being read has given so far. Its strings keep their memory from one event to the next.
  struct Event {
    char phase = 0;
    Category* category = nullptr;
    std::string name, process, thread, dims, types, strides, values, module_path;
    std::optional<Nanoseconds> start, duration;
    std::int64_t flow = 0, record_function = 0, correlation = 0;
    bool npu_task = false;
    Span span;
  };
  struct CollectiveArguments {
    Collective call;
    std::optional<std::int64_t> elements;
    std::string dtype;
  };

  void read_distributed_info();
  Category& category(std::string_view name);
  void read_event();
  void read_argument(Key key);
  bool read_collective_argument(Key key);
  void add_span(SpanKind kind);
  std::uint32_t thread_number();
  void add_collective(Span& span);
  void add_npu_launches();

  JsonReader& json_;
  Timeline timeline_;
  std::map<std::string, Category, std::less<>> categories_;
  Event event_;
  std::optional<CollectiveArguments> collective_;
  std::uint32_t last_thread_ = 0;
  Names thread_keys_;
  std::set<std::int64_t> group_sizes_;
  std::vector<Index> calls_without_group_;  ///< Collectives whose events do not name their group.
  std::map<std::int64_t, Flow> npu_launches_;
  std::int64_t timeless_ = 0;
  bool keep_inputs_ = false;
  bool slowed_ = false;  ///< record_traces had no step to time but the one that it recorded in full.
};

}  // namespace opbench::trace
