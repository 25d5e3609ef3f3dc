#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "spec/case/argument.h"

namespace opbench::ops {

/// Arguments by parameter name, before any tensor is made. A getter throws InputError on the wrong type.
class NamedValues {
 public:
  std::vector<std::pair<std::string, spec::Argument>> items;

  spec::Argument* find(std::string_view name);
  spec::Argument& at(std::string_view name);
  /// False for an argument that is absent or None.
  bool given(std::string_view name);

  bool flag(std::string_view name);
  std::int64_t integer(std::string_view name);
  double real(std::string_view name);
  std::string text(std::string_view name);
  spec::Tensor& tensor(std::string_view name);
  /// A list of integers. A single one is repeated `count` times.
  std::vector<std::int64_t> integers(std::string_view name, std::size_t count);

  void set(std::string_view name, spec::Argument value);
  void rename(std::string_view from, std::string to);
  void drop(std::initializer_list<std::string_view> names);
};

template <typename T>
const T* as(const spec::Argument& argument) {
  return std::get_if<T>(&argument.value);
}

template <typename T>
T* as(spec::Argument& argument) {
  return std::get_if<T>(&argument.value);
}

inline bool is_none(const spec::Argument& argument) { return as<std::monostate>(argument) != nullptr; }

/// The integer that an argument stands for. People also write 64 as 64.0 or "64".
std::optional<std::int64_t> integer_in(const spec::Argument& argument);

spec::Argument list_of(const std::vector<std::int64_t>& integers);

/// The tensors of an argument, those in lists included.
std::vector<spec::Tensor*> tensors_of(spec::Argument& argument);

/// What an argument is, for an error: "a tensor", "the string \"mean\"".
std::string kind_of(const spec::Argument& argument);

}  // namespace opbench::ops
