#include "spec/expand/variants.h"

#include "spec/case/field.h"
#include "spec/expand/command_line.h"
#include "text/strings.h"

namespace opbench::spec {
namespace {

/// Settings are swept as axes are, so they take the same lists and ranges.
Axes as_axes(const Json& values) {
  std::vector<AxisOverride> none;
  return read_axes(values, Json::object(), none);
}

void apply_combination(const Axes& axes, std::uint64_t combination, CaseSettings& settings) {
  Variables chosen;
  axes.product.bind(combination, chosen);
  for (std::size_t i = 0; i < axes.names.size(); ++i)
    from_json(Json::object({{axes.names[i], chosen.axes[i]}}), settings);
}

}  // namespace

VariantEntry read_variant(const std::string& name, const Json& source, const std::string& baseline_op,
                          const std::vector<std::string>& axis_names) {
  if (name.empty() || name.find_first_of("\r\n") != std::string::npos)
    throw Fault(source, shown(name) + " cannot name a variant.");
  if (name == baseline_name)
    throw Fault(source, shown(name) + " is what the entry's own operator is called. Choose another name.");
  if (!source.is_string() && !source.is_object()) {
    throw Fault(source, R"(a variant is an operator's name, or {"op": NAME, "settings": {...}}, not )" +
                            shown(source) + ".");
  }
  VariantEntry variant{.name = name, .op_name = baseline_op};
  if (source.is_object()) check_keys(source, {"op", "settings"});
  if (const Json* op = source.is_object() ? find_field(source, "op") : &source) {
    variant.op_name = text::trim(as_text(*op));
    if (variant.op_name.empty()) throw Fault(*op, "the variant's operator is empty.");
  }
  if (const Json* settings = find_field(source, "settings"); settings != nullptr && !settings->is_null())
    variant.settings = compile_json(*settings, axis_names);
  return variant;
}

bool is_setting(const std::string& name, const Json& value) try {
  return !Json::object({{name, value}}).get<CaseSettings>().empty();
} catch (const Fault&) {
  return false;
}

void apply_settings(const JsonExpression& given, const Variables& variables, CaseSettings& settings) {
  const Json filled = given.fill(variables);
  try {
    from_json(filled, settings);
  } catch (const Fault& fault) {
    for (const auto& member : filled.items()) {
      const Json* written = find_field(*given.source, member.key());
      if (&member.value() == fault.where && written != nullptr) throw Fault(*written, fault.what());
    }
    throw Fault(*given.source, fault.what());
  }
}

SettingSweep::SettingSweep(const std::vector<std::string>& flags) {
  for (const std::string& flag : flags) {
    try {
      const Json own = parse_setting_flag(flag);
      const Axes axes = as_axes(own);
      if (values_.contains(axes.names[0]))
        throw InputError("it is given twice. List all of its values in one flag, as " + axes.names[0] +
                         "=A,B.");
      for (std::uint64_t i = 0; i < axes.product.size(); ++i) {
        CaseSettings tried;
        apply_combination(axes, i, tried);
      }
      values_.update(own);
    } catch (const InputError& error) {
      throw InputError("--set " + flag + ": " + error.what());
    }
  }
  axes_ = as_axes(values_);
}

void SettingSweep::apply(std::uint64_t combination, CaseSettings& settings) const {
  apply_combination(axes_, combination, settings);
}

}  // namespace opbench::spec
