#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/settings.h"
#include "results/follow_ups.h"

namespace opbench::results {

inline constexpr int format_version = 1;

using Environment = std::map<std::string, std::string>;

/// What a run was asked to do. In a file, the fields of `setup` and `settings` stand beside the others.
struct RunOptions {
  protocol::WorkerSetup setup;
  protocol::Settings settings;
  std::optional<Environment> environment;  ///< The variables that steer kernels. Older files do not say.
  std::optional<std::vector<std::string>> devices;
  int repeat = 1;
  std::string shard = "0/1";
  std::optional<double> timeout;
  std::vector<std::string> command;
  std::int64_t cases = 0;                             ///< How many were chosen. 0 if the file does not say.
  std::optional<std::string> sweep_hash;              ///< The same in all shards of one sweep.
  std::map<std::string, FollowUpOptions> follow_ups;  ///< By name.
  std::map<std::string, std::string> tags;            ///< --tag NAME=VALUE
};

/// Where a run was made. What a file does not say is empty or 0.
struct SystemInfo {
  std::string hostname;
  std::int64_t pid = 0;
  std::string os, cpu;
  std::size_t cpu_count = 0;
  std::map<std::string, std::int64_t> cache_bytes;  ///< By level: "L1".
  std::int64_t memory_bytes = 0;
  int threads = 0;
  std::string device, device_name;
  Json device_facts = Json::object();  ///< Each kind of device has its own.
  std::string libtorch_version, libtorch_build;
  std::optional<std::vector<std::string>> libraries;  ///< Each one's name and hash. Older files do not say.
  std::string opbench_version, opbench_commit, worker_commit;
};

/// Begins a run. A file has one for each run that wrote to it, and a row belongs to the last before it.
struct Header {
  RunOptions options;  ///< PARAM's runs count as warm, since its flush misses the data.
  SystemInfo sys_info;
  std::string start_time;
  std::optional<int> format_version;  ///< PARAM's files have none.
  Json line_read;                     ///< Null unless it came from a file. A merge copies it whole.

  /// Whether it was read from a line whose run_options lack this one, as those of older releases do.
  bool predates(const char* option) const;
};

Json line_of(const Header& header);

/// Reads opbench's headers, of any release, and PARAM's. Throws InputError and Json::exception.
Header header_from(const Json& line);

/// What differs between two runs and bears on their times, each as "threads: 1 and 4".
///
/// Every option is compared but for a short list, so a new field of WorkerSetup or Settings needs no entry
/// here. A header from before the field existed has its default. Where older runs behaved otherwise than the
/// default, add that to `upgraded` in header.cpp.
std::vector<std::string> differences(const Header& a, const Header& b, const char* between = " and ");

}  // namespace opbench::results
