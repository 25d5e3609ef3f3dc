#include "trace/read/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "text/file_kind.h"
#include "text/plural.h"
#include "text/strings.h"
#include "trace/read/kineto_reader.h"
#include "trace/read/node_reader.h"

namespace opbench::trace {
namespace {

/// A sound file of some other format.
struct NotATrace : InputError {
  using InputError::InputError;
};

/// Ends the reading of a trace as soon as it shows itself to be of a kind or rank that is not wanted.
struct Unwanted : std::exception {};

const char* kind_name(TraceKind kind) {
  return kind == TraceKind::kineto ? "a Kineto trace" : "an execution trace";
}

std::optional<std::int64_t> rank_in_name(const std::string& file) {
  const std::string name = text::lower(file);
  for (std::size_t at = name.rfind("rank"); at != std::string::npos;
       at = at == 0 ? std::string::npos : name.rfind("rank", at - 1)) {
    std::string_view rest = std::string_view(name).substr(at + 4);
    if (rest.starts_with('-') || rest.starts_with('_')) rest.remove_prefix(1);
    if (const auto rank = to_integer(rest.substr(0, rest.find_first_not_of("0123456789")))) return rank;
  }
  return std::nullopt;
}

bool is_known_schema(const std::string& schema) {
  constexpr std::array known{"1.0.0", "1.0.1", "1.0.2", "1.0.3", "1.0.4", "1.1.0", "1.1.1"};
  return std::ranges::count(known, schema.substr(0, schema.find('-'))) > 0;
}

/// Reads the members of one path, and remembers what it passed over so as to explain an empty result.
class Loader {
 public:
  Loader(const LoadOptions& options, const std::function<void(Trace)>& visit)
      : options_(options), visit_(visit) {}

  void add(const Member& member) {
    std::vector<std::string> warnings;
    try {
      Trace trace = read(member, warnings);
      if (!wants_rank(trace.rank)) return;
      for (const std::string& warning : warnings) options_.warn(warning);
      loaded_.push_back(trace.rank);
      visit_(std::move(trace));
    } catch (const NotATrace& other) {
      if (!member.listed) throw;
      options_.warn(fmt::format("passed over {}", other.what()));
    } catch (const Unwanted&) {
      return;
    }
  }

  void finish(const std::string& path) const {
    if (loaded_.empty() && other_ranks_.empty()) {
      if (!other_kind_) throw InputError(path + ": it holds no traces");
      throw WrongKind(fmt::format("{}: this is {}, where {} is needed", path, kind_name(*other_kind_),
                                  kind_name(*options_.kind)));
    }
    if (const auto missing = options_.ranks.first_missing(loaded_)) {
      std::set<std::int64_t> all = other_ranks_;
      all.insert(loaded_.begin(), loaded_.end());
      throw InputError(fmt::format("{}: it has no trace of rank {}. Its ranks: {}", path, *missing,
                                   text::join(all, ", ")));
    }
  }

 private:
  bool wants_rank(std::int64_t rank) {
    if (!options_.ranks.holds(rank)) other_ranks_.insert(rank);
    return options_.ranks.holds(rank);
  }

  /// Returns the trace's rank as far as it is known.
  std::int64_t begin(TraceKind kind, std::optional<std::int64_t> stated_rank, const std::string& file) {
    if (options_.kind && kind != *options_.kind) {
      other_kind_ = kind;
      throw Unwanted();
    }
    const std::int64_t place = seen_[static_cast<int>(kind)]++;
    const std::int64_t rank = stated_rank.value_or(rank_in_name(file).value_or(place));
    // A Kineto trace may still state its rank after its events.
    if ((stated_rank || kind == TraceKind::execution) && !wants_rank(rank)) throw Unwanted();
    return rank;
  }

  Trace read(const Member& member, std::vector<std::string>& warnings) {
    JsonReader json(member.blocks, member.name);
    const std::string head(json.preview(4096));
    KinetoReader kineto(json);
    ExecutionTrace et{.file = member.name};
    if (options_.keep_inputs) kineto.keep_inputs();
    std::optional<TraceKind> kind;
    std::int64_t rank = 0;
    const auto read_body = [&](TraceKind found) {
      if (kind) json.fail("a second list of nodes or events");
      rank = begin(*(kind = found), kineto.rank(), member.name);
      found == TraceKind::kineto ? kineto.read_events(options_.keep_kineto_json)
                                 : read_nodes(json, options_.keep_json, et);
    };
    const auto read_member = [&](Key key) {
      if (key == "traceEvents") return read_body(TraceKind::kineto);
      if (key == "nodes") return read_body(TraceKind::execution);
      const std::string name(key);
      const std::string value = json.echo([&] {
        if (!kineto.read_header(key)) json.skip();
      });
      if (name == "pid") et.process = to_integer(value);
      if (name == "schema" && value.starts_with('"')) et.schema = value.substr(1, value.size() - 2);
      if (options_.keep_json || options_.keep_kineto_json) et.header_json[name] = value;
    };
    try {
      if (json.peek() == '{') json.object(read_member);
      if (!kind && json.peek() == '[' && head.find("\"ph\"") != std::string::npos)
        read_body(TraceKind::kineto);
      if (!kind)
        throw NotATrace(text::wrong_file(member.name, "a trace", text::kind_of_file(head, member.name)));
      json.expect_end();
    } catch (const CutShort&) {
      if (kind != TraceKind::execution) throw;
      warnings.push_back(
          fmt::format("{}: repaired a missing footer, keeping the {} whole nodes before the end. The process "
                      "died, or never unregistered the observer",
                      member.name, et.nodes.size()));
    }
    for (std::string& repair : json.repairs()) warnings.push_back(std::move(repair));
    if (kind == TraceKind::kineto) {
      Trace trace{member.name, kineto.rank().value_or(rank), kineto.finish(member.name, warnings)};
      std::get<Timeline>(trace.content).header_json = std::move(et.header_json);
      return trace;
    }

    build_tree(et);
    if (!is_known_schema(et.schema)) {
      warnings.push_back(fmt::format("{}: the schema \"{}\" is unknown. Its fields were read by name",
                                     member.name, et.schema));
    }
    if (et.orphans > 0) {
      warnings.push_back(
          fmt::format("{}: {} a parent that was never written. An orphan is adopted by its thread",
                      member.name, text::counted(et.orphans, "orphan node names", "orphan nodes name")));
    }
    return {member.name, rank, std::move(et)};
  }

  const LoadOptions& options_;
  const std::function<void(Trace)>& visit_;
  std::array<std::int64_t, 2> seen_{};
  std::vector<std::int64_t> loaded_;
  std::set<std::int64_t> other_ranks_;
  std::optional<TraceKind> other_kind_;
};

}  // namespace

Ranks::Ranks(const std::string& list) {
  if (list == "all") return;
  for (const std::string& item : text::split(list, ',')) {
    const std::size_t dash = item.find('-');
    const auto first = to_integer(text::trim(item.substr(0, dash)));
    const auto last = dash == std::string::npos ? first : to_integer(text::trim(item.substr(dash + 1)));
    if (!first || !last || *first < 0 || *last < *first) {
      throw InputError(fmt::format("--ranks: \"{}\" is not a list such as 0,2,4-7", list));
    }
    ranges_.emplace_back(*first, *last);
  }
}

bool Ranks::holds(std::int64_t rank) const {
  return ranges_.empty() || std::ranges::any_of(ranges_, [&](const auto& range) {
           return range.first <= rank && rank <= range.second;
         });
}

std::optional<std::int64_t> Ranks::first_missing(const std::vector<std::int64_t>& found) const {
  for (const auto& [first, last] : ranges_) {
    for (std::int64_t rank = first; rank <= last; ++rank) {
      if (std::ranges::count(found, rank) == 0) return rank;
    }
  }
  return std::nullopt;
}

void for_each_trace(const std::string& path, const LoadOptions& options,
                    const std::function<void(Trace)>& visit) {
  Loader loader(options, visit);
  unpack(path, options.max_bytes, [&](const Member& member) { loader.add(member); });
  loader.finish(path);
}

void for_each_trace(const Member& member, const LoadOptions& options,
                    const std::function<void(Trace)>& visit) {
  Loader loader(options, visit);
  loader.add(member);
  loader.finish(member.name);
}

Trace FoundTraces::take(TraceKind kind) {
  if (kind == TraceKind::kineto && !ambiguity.empty()) throw InputError(ambiguity);
  return std::move(first.at(kind));
}

FoundTraces find_traces(const std::string& path, const LoadOptions& options) {
  FoundTraces found;
  for_each_trace(path, options, [&](Trace trace) {
    const TraceKind kind =
        std::holds_alternative<Timeline>(trace.content) ? TraceKind::kineto : TraceKind::execution;
    if (!found.has(kind)) {
      found.first.emplace(kind, std::move(trace));
      return;
    }
    const Trace& earlier = found.first.at(kind);
    found.ambiguity =
        fmt::format("{}: it holds several traces, among them {} (rank {}) and {} (rank {}). Name one{}", path,
                    earlier.file, earlier.rank, trace.file, trace.rank,
                    earlier.rank == trace.rank ? "" : ", or choose it with --ranks");
    if (kind == TraceKind::execution || options.kind) throw InputError(found.ambiguity);
  });
  return found;
}

Trace load_one(const std::string& path, const LoadOptions& options) {
  FoundTraces found = find_traces(path, options);
  return found.take(found.has(TraceKind::kineto) ? TraceKind::kineto : TraceKind::execution);
}

ExecutionTrace load_execution_trace(const std::string& path, LoadOptions options) {
  options.kind = TraceKind::execution;
  return std::get<ExecutionTrace>(load_one(path, options).content);
}

Timeline load_kineto_trace(const std::string& path, LoadOptions options) {
  options.kind = TraceKind::kineto;
  return std::get<Timeline>(load_one(path, options).content);
}

}  // namespace opbench::trace
