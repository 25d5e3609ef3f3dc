#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <string>

#include "protocol/evaluation.h"

namespace opbench::check {

/// Writes the values of a tensor of any layout and device into `folder`. Throws std::system_error.
protocol::TensorFile store(const at::Tensor& tensor, const std::string& name,
                           const std::filesystem::path& folder);

}  // namespace opbench::check
