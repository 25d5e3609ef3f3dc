#pragma once

#include <cstddef>
#include <string_view>

namespace opbench::check {

/// Whether two right kernels may give different values for the output tensor at `position`. The operator is
/// named as "aten::linalg_svd.U".
bool is_unspecified(std::string_view dispatcher_name, std::size_t position);

}  // namespace opbench::check
