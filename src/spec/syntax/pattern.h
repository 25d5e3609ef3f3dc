#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/syntax/expression.h"
#include "text/json.h"

namespace opbench::spec {

/// A JSON value with expressions in it. It points into its source, which must outlive it.
struct Pattern {
  const Json* source = nullptr;  ///< With no formula and no parts, the value itself.
  std::optional<Expression> formula;
  std::vector<Pattern> parts;     ///< A list's items or an object's members.
  std::vector<std::string> keys;  ///< An object's keys.
  bool composed = false;          ///< Whether it is made of `parts`, even of none.

  bool constant() const { return !formula && !composed; }
  /// Throws Fault.
  Json fill(const Variables& variables) const;
  void add(std::string key, Pattern part);
};

/// Every text in `source` that mentions an axis becomes a formula. Notes stay as they are. Throws Fault.
Pattern make_pattern(const Json& source, const std::vector<std::string>& axis_names);
/// The text `source` as a formula, whether it mentions an axis or not. Throws Fault.
Pattern make_formula(const Json& source, const std::vector<std::string>& axis_names);

}  // namespace opbench::spec
