#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "protocol/evaluation.h"

namespace opbench::check {

/// Chooses a few thousand elements that are spread evenly over a tensor. Which they are depends on this
/// number and on the shape alone. Nothing stands for all elements.
using Excerpt = std::optional<std::uint64_t>;

/// Writes the values of a tensor of any layout and device into `folder`. Throws std::system_error.
protocol::TensorFile store(const at::Tensor& tensor, const std::string& name,
                           const std::filesystem::path& folder, Excerpt excerpt = {});

/// A hash of a tensor's shape and values, to tell whether it has changed.
std::uint64_t digest(const at::Tensor& tensor, Excerpt excerpt = {});

}  // namespace opbench::check
