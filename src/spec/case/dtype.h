#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opbench::spec {

struct Dtype {
  enum class Kind { real, complex, signed_integer, unsigned_integer, boolean, other };
  std::string_view name;  ///< As in torch.NAME.
  Kind kind;
  int bytes;

  bool floating() const { return kind == Kind::real || kind == Kind::complex; }
};

/// The dtype with this name in PARAM, Python or ATen ("long", "torch.int64", "Long"), in any letter case.
const Dtype* find_dtype(std::string_view spelling);

/// Every spelling that find_dtype knows, for suggestions.
std::vector<std::string> dtype_spellings();

}  // namespace opbench::spec
