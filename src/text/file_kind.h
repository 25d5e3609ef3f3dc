#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Says what a file is, once a reader has found that it is not what the command needs.
namespace opbench::text {

enum class FileKind {
  unknown,
  empty,
  config,
  results,
  kineto_trace,
  execution_trace,
  replay_plan,
  batch,
  param_batch,
  rocprof_results,
  chakra_protobuf,
  chakra_workload,
  git_lfs_pointer,
  compressed,
  hdf5,
  sqlite,
  numpy,
  utf16
};

/// How many of a file's first bytes are looked at.
inline constexpr std::size_t file_head_bytes = 1 << 16;

FileKind kind_of_file(std::string_view head, std::string_view file);

/// "FILE: not WANTED: it is a Kineto trace. Read it with `opbench trace summary`".
std::string wrong_file(std::string_view file, std::string_view wanted, FileKind found);

}  // namespace opbench::text
