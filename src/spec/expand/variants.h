#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/case/case.h"
#include "spec/expand/axes.h"

// What a config's "variants" and "settings" hold, and what --variant and --set add to them.
namespace opbench::spec {

/// One member of an operator's "variants". It points into its source.
struct VariantEntry {
  std::string name, op_name;
  std::optional<JsonExpression> settings;
  std::optional<std::string> directory;  ///< Of its operator's file. Absent: the config's folder.
};

/// `source` is an operator's name, or {"op", "settings"}. Throws Fault.
VariantEntry read_variant(const std::string& name, const Json& source, const std::string& baseline_op,
                          const std::vector<std::string>& axis_names);

/// Whether `name` is a setting and `value` one of its values.
bool is_setting(const std::string& name, const Json& value);

/// Changes those of `settings` that `given` names. Throws Fault at the config's own value.
void apply_settings(const JsonExpression& given, const Variables& variables, CaseSettings& settings);

/// The combinations of the --set flags. The first flag varies slowest.
class SettingSweep {
 public:
  /// Throws InputError.
  explicit SettingSweep(const std::vector<std::string>& flags);
  SettingSweep(const SettingSweep&) = delete;
  SettingSweep& operator=(const SettingSweep&) = delete;

  const std::vector<std::string>& names() const { return axes_.names; }
  std::uint64_t size() const { return axes_.product.size(); }
  void apply(std::uint64_t combination, CaseSettings& settings) const;

 private:
  Json values_ = Json::object();
  Axes axes_;  ///< Points into `values_`.
};

}  // namespace opbench::spec
