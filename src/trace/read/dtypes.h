#pragma once

#include <string_view>

#include "spec/case/dtype.h"

namespace opbench::trace {

/// Finds a dtype by a C++ compiler's name for it ("long int", "c10::Half") or by c10::ScalarType's ("Long").
const spec::Dtype* recorded_dtype(std::string_view spelling);

}  // namespace opbench::trace
