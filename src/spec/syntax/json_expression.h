#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/syntax/expression.h"
#include "text/json.h"

namespace opbench::spec {

/// A JSON value with expressions in it. It points into its source, which must outlive it.
struct JsonExpression {
  const Json* source = nullptr;  ///< With no formula and no parts, the value itself.
  std::optional<Expression> formula;
  std::vector<JsonExpression> parts;  ///< A list's items or an object's members.
  std::vector<std::string> keys;      ///< An object's keys.
  bool composed = false;              ///< Whether it is made of `parts`, even of none.

  bool constant() const { return !formula && !composed; }
  /// Throws Fault.
  Json fill(const Variables& variables) const;
  void add(std::string key, JsonExpression part);
};

/// Every text in `source` that mentions an axis becomes a formula. Notes stay as they are. Throws Fault.
JsonExpression compile_json(const Json& source, const std::vector<std::string>& axis_names);
/// The text `source` as a formula, whether it mentions an axis or not. Throws Fault.
JsonExpression compile_text(const Json& source, const std::vector<std::string>& axis_names);

}  // namespace opbench::spec
