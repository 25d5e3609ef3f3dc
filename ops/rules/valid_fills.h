#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/bind/named_values.h"

namespace opbench::ops {

/// The fills that the rules in operator_rules.cpp are made of. None fails on a bad shape: the call reports
/// that. None replaces a fill that the config gave.
struct ValidFills {
  NamedValues& values;
  std::uint64_t seed = 0;

  /// Empty where the argument is no tensor.
  std::vector<std::int64_t> shape(std::string_view name) const;
  /// 1 where there is no such dimension.
  std::int64_t size(std::string_view name, std::int64_t dim) const;
  /// The product of the last `dims` sizes, or of all.
  std::int64_t elements(std::string_view name, std::size_t dims = SIZE_MAX) const;

  /// Integer tensors get values in [low, high].
  void between(std::string_view name, std::int64_t low, std::int64_t high) const;
  /// Integer tensors get values in [0, count), which is also a Zipf fill's range.
  void below(std::string_view name, std::int64_t count) const;
  /// Each tensor of the list "indices" indexes its own dimension of "self".
  void advanced_indices() const;
  /// "offsets" divides "indices" into bags: equal ones, unless its fill asks for random offsets.
  void bag_offsets() const;
  /// Each row divides `total` into nearly equal parts: their lengths, or their starts and then `total`.
  void equal_parts(std::string_view name, std::int64_t total, bool as_offsets) const;
  /// "batch_sizes" of a packed sequence: they fall from `sequences`, or from any number if that is 0, and add
  /// up to the rows of `data`.
  void packed_batches(std::string_view data, std::int64_t sequences) const;
  /// "mask", once broadcast against the tensor `over`, selects `count` elements, at random places.
  void mask_selecting(std::int64_t count, std::string_view over) const;
  /// Each row rises evenly over the range of "self", the values that are sought in it.
  void ascending(std::string_view name) const;
  /// The matrix at this position gets a diagonal that outweighs its other elements, whichever triangle is
  /// read.
  void positive_definite(std::size_t position) const;
};

}  // namespace opbench::ops
