#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Facts about this machine.
namespace opbench::os {

std::string host_name();
std::string kernel_version();
std::string cpu_model();
std::int64_t memory_bytes();

/// The bytes of each data cache of one CPU, by level.
std::map<int, std::int64_t> cache_bytes();

/// The CPUs that this process may run on.
std::vector<int> allowed_cpus();

/// The first line of a small file such as those under /sys, if it can be read.
std::optional<std::string> first_line(const std::filesystem::path& path);

/// Of this process. Zero where the kernel does not say.
std::int64_t resident_bytes();

}  // namespace opbench::os
