#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "spec/expand/axes.h"
#include "spec/syntax/json_expression.h"
#include "text/json.h"

namespace opbench::spec {

/// One {"args", "kwargs"} of a `build` or `input` list, with PARAM's macros compiled. Each `__range__` is an
/// axis with no name.
class Entry {
 public:
  /// `side` is "build" or "input". `macros` says whether that side's iterator expands them. Throws Fault.
  Entry(const Json& source, const std::vector<std::string>& axis_names, const std::string& side, bool macros);

  const Json& source() const { return *compiled_.source; }
  std::uint64_t size() const { return ranges_.size(); }
  /// Combination `index` of its ranges, as results echo it. `variables` is left as it was. Throws Fault.
  Json expand(std::uint64_t index, Variables& variables) const;

 private:
  class Compiler;

  /// `__copy__`: field[to] of the tensor at `target` becomes field[from] of args[argument].
  struct Copy {
    const Json* source;
    std::vector<std::size_t> target;  ///< Positions, from the entry down.
    std::string field;
    std::int64_t to, argument, from;
  };

  JsonExpression compiled_;
  Product ranges_;
  std::vector<Copy> copies_;
};

}  // namespace opbench::spec
