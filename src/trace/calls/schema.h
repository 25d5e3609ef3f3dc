#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace opbench::trace {

/// Its texts lie in the schema's.
struct Parameter {
  std::string_view type, name;
  std::optional<std::string_view> default_value;

  bool is_written() const { return type.find('!') != std::string_view::npos; }
  bool is_optional() const { return type.ends_with('?'); }
  bool is_list() const { return type.find('[') != std::string_view::npos; }
  /// "Tensor" for "Tensor(a!)?[]".
  std::string_view item_type() const { return type.substr(0, type.find_first_of("(?[")); }
};

/// Of "ns::name.overload(Type a, *, Type b=1) -> Type".
std::vector<Parameter> parameters_of(std::string_view schema);

}  // namespace opbench::trace
