#include "ops/bind/named_values.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "text/error.h"
#include "text/strings.h"

namespace opbench::ops {
namespace {

template <typename T>
T& expect(spec::Argument& argument, std::string_view name, const char* wanted) {
  if (auto* value = as<T>(argument)) return *value;
  throw InputError("\"" + std::string(name) + "\" must be " + wanted + ", not " + kind_of(argument) + ".");
}

}  // namespace

spec::Argument* NamedValues::find(std::string_view name) {
  for (auto& [key, value] : items) {
    if (key == name) return &value;
  }
  return nullptr;
}

spec::Argument& NamedValues::at(std::string_view name) {
  if (auto* value = find(name)) return *value;
  throw std::logic_error("there is no parameter named " + std::string(name));
}

bool NamedValues::given(std::string_view name) {
  const auto* value = find(name);
  return value != nullptr && !is_none(*value);
}

bool NamedValues::flag(std::string_view name) { return expect<bool>(at(name), name, "true or false"); }

std::int64_t NamedValues::integer(std::string_view name) {
  if (const auto integer = integer_in(at(name))) return *integer;
  return expect<std::int64_t>(at(name), name, "an integer");
}

double NamedValues::real(std::string_view name) {
  if (const auto* integer = as<std::int64_t>(at(name))) return static_cast<double>(*integer);
  return expect<double>(at(name), name, "a number");
}

std::string NamedValues::text(std::string_view name) {
  return expect<std::string>(at(name), name, "a string");
}

spec::Tensor& NamedValues::tensor(std::string_view name) {
  return expect<spec::Tensor>(at(name), name, "a tensor");
}

std::vector<std::int64_t> NamedValues::integers(std::string_view name, std::size_t count) {
  auto* list = as<spec::List>(at(name));
  std::vector<std::int64_t> values;
  if (list == nullptr) {
    values.assign(count, integer(name));
  } else {
    for (auto& item : list->items) {
      const auto integer = integer_in(item);
      values.push_back(integer ? *integer : expect<std::int64_t>(item, name, "made of integers"));
    }
  }
  return values;
}

void NamedValues::set(std::string_view name, spec::Argument value) {
  if (auto* present = find(name)) {
    *present = std::move(value);
  } else {
    items.emplace_back(name, std::move(value));
  }
}

void NamedValues::rename(std::string_view from, std::string to) {
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const auto& item) { return item.first == from; });
  if (found != items.end()) found->first = std::move(to);
}

void NamedValues::drop(std::initializer_list<std::string_view> names) {
  std::erase_if(items, [&](const auto& item) {
    return std::find(names.begin(), names.end(), item.first) != names.end();
  });
}

std::optional<std::int64_t> integer_in(const spec::Argument& argument) {
  if (const auto* integer = as<std::int64_t>(argument)) return *integer;
  if (const auto* real = as<double>(argument)) {
    if (*real == std::floor(*real) && std::abs(*real) < 0x1p63) return static_cast<std::int64_t>(*real);
  } else if (const auto* text = as<std::string>(argument)) {
    return text::to_number<std::int64_t>(*text);
  }
  return std::nullopt;
}

spec::Argument list_of(const std::vector<std::int64_t>& integers) {
  spec::List list;
  for (const auto integer : integers) list.items.push_back({integer});
  return {std::move(list)};
}

std::vector<spec::Tensor*> tensors_of(spec::Argument& argument) {
  if (auto* tensor = as<spec::Tensor>(argument)) return {tensor};
  std::vector<spec::Tensor*> tensors;
  if (auto* list = as<spec::List>(argument)) {
    for (auto& item : list->items) {
      for (auto* tensor : tensors_of(item)) tensors.push_back(tensor);
    }
  }
  return tensors;
}

std::string kind_of(const spec::Argument& argument) {
  if (const auto* text = as<std::string>(argument)) return "the string \"" + *text + "\"";
  if (const auto* list = as<spec::List>(argument)) {
    return list->items.empty() ? "an empty list" : "a list that starts with " + kind_of(list->items[0]);
  }
  if (is_none(argument)) return "None";
  if (as<bool>(argument) != nullptr) return "a bool";
  if (as<std::int64_t>(argument) != nullptr) return "an integer";
  if (as<std::complex<double>>(argument) != nullptr) return "a complex number";
  if (as<spec::Device>(argument) != nullptr) return "a device";
  return as<spec::Tensor>(argument) != nullptr ? "a tensor" : "a float";
}

}  // namespace opbench::ops
