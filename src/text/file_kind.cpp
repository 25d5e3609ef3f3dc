#include "text/file_kind.h"

#include "text/strings.h"

namespace opbench::text {
namespace {

/// Whether JSON text has this key, with a value that begins with `opener`.
bool has_key(std::string_view json, std::string_view key, std::string_view opener = "") {
  const auto quoted = concat('"', key, '"');
  for (auto at = json.find(quoted); at != std::string_view::npos; at = json.find(quoted, at + 1)) {
    const auto rest = trim(json.substr(at + quoted.size()));
    if (rest.starts_with(':') && trim(rest.substr(1)).starts_with(opener)) return true;
  }
  return false;
}

/// What the file is, and what to do with it.
const char* description_of(FileKind kind) {
  using enum FileKind;
  switch (kind) {
    case empty:
      return "empty";
    case config:
      return "a config, which `opbench -c` runs";
    case results:
      return "a result file. Read it with `opbench report`, or go on with it by `-c CONFIG --resume FILE`";
    case kineto_trace:
      return "a Kineto trace. Read it with `opbench trace summary`";
    case execution_trace:
      return "an execution trace. Make a config from it with `opbench trace extract FILE -o CONFIG`";
    case replay_plan:
      return "a replay plan. Run the replay.json beside it with `opbench -c`";
    case batch:
      return "a batch file, which `opbench-worker FILE` runs";
    case param_batch:
      return "a batch file of PARAM's. Use the config that it was made from, with --emit-batch or a profiler";
    case rocprof_results:
      return "rocprofv3's own JSON. To get its kernels into a result file, run opbench with --rocprof";
    case chakra_protobuf:
      return "Chakra's protobuf format. Give the JSON that it was converted from";
    case chakra_workload:
      return "Chakra's workload_graph JSON. Give the trace that it was made from";
    case git_lfs_pointer:
      return "a Git LFS pointer. Fetch the file with `git lfs pull`";
    case compressed:
      return "a compressed file. Unpack it; only `opbench trace` and `opbench replay` read those as they are";
    case hdf5:
      return "an HDF5 file. Compare two of them with `opbench diff`";
    case sqlite:
      return "an SQLite database, such as Nsight Systems exports";
    case numpy:
      return R"(a NumPy array. A config names one as a tensor's "file")";
    case utf16:
      return "UTF-16. Save it as UTF-8";
    case unknown:
      break;
  }
  return "of an unknown kind";
}

}  // namespace

FileKind kind_of_file(std::string_view head, std::string_view file) {
  using enum FileKind;
  head = head.substr(0, file_head_bytes);
  if (trim(head).empty()) return empty;
  if (head.starts_with("version https://git-lfs")) return git_lfs_pointer;
  if (head.starts_with("\x1F\x8B") || head.starts_with("PK\x03\x04")) return compressed;
  if (head.starts_with("\x89HDF")) return hdf5;
  if (head.starts_with("SQLite format")) return sqlite;
  if (head.starts_with("\x93NUMPY")) return numpy;
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) return utf16;
  const bool chakra_schema =
      head.find('{') == std::string_view::npos && head.find("-chakra.") != std::string_view::npos;
  if (chakra_schema || file.ends_with(".et") || file.ends_with(".et.gz")) return chakra_protobuf;
  // A kind comes before those that it may quote: a batch holds a config, and a config any keyword argument.
  if (has_key(head, "op_info") && has_key(head, "build_id")) return param_batch;
  if (has_key(head, "kind", "\"hello\"")) return batch;
  if (has_key(head, "rocprofiler-sdk-tool")) return rocprof_results;
  if (has_key(head, "run_options") || (has_key(head, "op_name") && has_key(head, "metric"))) return results;
  if (has_key(head, "config", "[")) return config;
  if (has_key(head, "workload_graph")) return chakra_workload;
  if (has_key(head, "traceEvents") || has_key(head, "schemaVersion") || has_key(head, "ph"))
    return kineto_trace;
  if (has_key(head, "nodes", "[")) return execution_trace;
  if (has_key(head, "tensors", "[") && has_key(head, "owner")) return replay_plan;
  return unknown;
}

std::string wrong_file(std::string_view file, std::string_view wanted, FileKind found) {
  return concat(file, ": not ", wanted, ": it is ", description_of(found));
}

}  // namespace opbench::text
