#pragma once

#include <string>
#include <string_view>

#include "text/strings.h"

namespace opbench::text {

/// "1 case", "2 cases". Give `many` where an "s" will not do, as in counted(n, "row is", "rows are").
template <typename Number>
std::string counted(Number count, std::string_view one, std::string_view many = {}) {
  if (count == 1) return concat("1 ", one);
  return many.empty() ? concat(count, ' ', one, 's') : concat(count, ' ', many);
}

}  // namespace opbench::text
