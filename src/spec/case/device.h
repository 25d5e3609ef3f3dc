#pragma once

#include <string>

namespace opbench::spec {

/// "cpu" or "cuda" for what -d takes, such as "cuda:1". PyTorch calls AMD's GPUs cuda too, so "hip" and
/// "rocm" give "cuda". Throws InputError.
std::string device_type(const std::string& device);

}  // namespace opbench::spec
