#pragma once

#include <filesystem>

// Limits that containers and Slurm set, by cgroup version 1 or 2. Each is the tightest of this process's
// group and those above it, and infinite if there is none. `root` is where /proc and /sys are.
namespace opbench::os {

double memory_limit_bytes(const std::filesystem::path& root = "/");

/// In CPUs: 1.5 is 150 ms of work in each 100 ms.
double cpu_quota(const std::filesystem::path& root = "/");

}  // namespace opbench::os
