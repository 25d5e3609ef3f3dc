#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "spec/syntax/json_expression.h"
#include "text/json.h"

namespace opbench::spec {

/// The values of an axis or of a `__range__`: those listed, or else first, first + step, ...
struct AxisValues {
  std::vector<JsonExpression> listed;
  std::int64_t first = 0, step = 1;
  std::uint64_t size = 0;
  bool zipped = false;  ///< Moves together with the axis before it.
};

/// [min, max] or [min, max, step], inclusive. Throws Fault.
AxisValues read_range(const Json& bounds);
/// A list of values, which may use the axes named. Throws Fault.
AxisValues read_choices(const Json& list, const std::vector<std::string>& axis_names);

/// The product of several axes. A combination's number is read as a numeral with one digit for each axis,
/// whose base is that axis's size, so any combination can be had with no list of them. The first varies
/// slowest.
class Product {
 public:
  void add(AxisValues axis);
  std::size_t dimensions() const { return axes_.size(); }
  /// Stops at UINT64_MAX.
  std::uint64_t size() const { return size_; }
  /// Appends the values of combination `index`. Throws Fault.
  void bind(std::uint64_t index, Variables& variables) const;

 private:
  std::vector<AxisValues> axes_;
  std::uint64_t size_ = 1;
};

std::uint64_t saturating_product(std::uint64_t a, std::uint64_t b);

/// `--axis NAMES=VALUES`. Its values are in the form that a config gives them.
struct AxisOverride {
  std::string text;
  std::vector<std::string> names;
  Json values;
  bool used = false;
};

struct Axes {
  std::vector<std::string> names;
  Product product;
  bool overridden = false;
};

/// "M" or "M, N" as names. Throws Fault at `where`.
std::vector<std::string> read_axis_names(const std::string& key, const Json& where);

/// A config's "axes". The result points into `source` and `overrides`. Throws InputError.
Axes read_axes(const Json& source, const Json& config, std::vector<AxisOverride>& overrides);

}  // namespace opbench::spec
