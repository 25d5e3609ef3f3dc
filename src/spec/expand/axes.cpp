#include "spec/expand/axes.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "spec/case/field.h"
#include "spec/syntax/bounds.h"
#include "text/strings.h"

namespace opbench::spec {
namespace {

AxisValues listing_of(std::vector<JsonExpression> values) {
  const auto size = values.size();
  return {.listed = std::move(values), .size = size};
}

JsonExpression fixed(const Json& source, std::int64_t value) {
  return {&source, Expression{.literal = value}};
}

/// Whether the axis gives a call a number by itself, where 1.0 is not the same as 1. In a list it is a size.
bool is_passed_as_number(const Json& config, const std::string& name) {
  const auto is_it = [&](const Json& value) {
    return value.is_string() && as_text(value).starts_with('$') && mentions_axis(as_text(value), name);
  };
  const auto passes_it = [&](const Json& call) {
    const auto among = [&](const char* part) {
      return call.contains(part) && std::ranges::any_of(call[part], is_it);
    };
    return among("args") || among("kwargs");
  };
  const Json* calls = find_field(config, "input");
  return calls != nullptr && std::ranges::any_of(*calls, passes_it);
}

/// Sizes that a spreadsheet or a script wrote as 64.0 or "64" become integers, unless they stand among other
/// values.
AxisValues with_plain_integers(AxisValues axis, bool keeps_reals) {
  const auto whole = [&](const JsonExpression& value) {
    return value.constant() && whole_number(*value.source) &&
           !(keeps_reals && value.source->is_number_float());
  };
  if (std::ranges::all_of(axis.listed, whole)) {
    for (JsonExpression& value : axis.listed) value = fixed(*value.source, as_integer(*value.source));
  }
  return axis;
}

AxisValues read_powers_of_two(const Json& bounds) {
  if (as_list(bounds).size() != 2) throw Fault(bounds, "expected [min, max], found " + shown(bounds) + ".");
  const auto low = as_integer(bounds.front(), 1), high = as_integer(bounds.back(), 1);
  std::vector<JsonExpression> powers;
  for (int shift = 0; shift < 63; ++shift) {
    const auto power = std::int64_t{1} << shift;
    if (power >= low && power <= high) powers.push_back(fixed(bounds, power));
  }
  if (powers.empty()) throw Fault(bounds, "no power of two lies in " + shown(bounds) + ". Give [min, max].");
  return listing_of(std::move(powers));
}

AxisValues read_axis_values(const Json& source, const std::vector<std::string>& earlier) {
  if (source.is_array()) return read_choices(source, earlier);
  if (!source.is_object() || find_field(source, "type") != nullptr) {
    return listing_of({compile_json(source, earlier)});
  }
  check_keys(source, {"range", "pow2"});
  const Json* range = find_field(source, "range");
  const Json* powers = find_field(source, "pow2");
  if ((range == nullptr) == (powers == nullptr)) throw Fault(source, R"(give either "range" or "pow2".)");
  return range != nullptr ? read_range(*range) : read_powers_of_two(*powers);
}

AxisValues read_column(const Json& rows, const std::vector<std::string>& names, std::size_t column,
                       const std::vector<std::string>& earlier) {
  if (names.size() == 1) return read_axis_values(rows, earlier);
  if (as_list(rows).empty()) throw Fault(rows, "the list of values is empty.");
  std::vector<JsonExpression> values;
  for (const Json& row : as_list(rows)) {
    if (!row.is_array() || row.size() != names.size()) {
      throw Fault(row, "expected a list [" + text::join(names, ", ") + "], found " + shown(row) + ".");
    }
    values.push_back(compile_json(row[column], earlier));
  }
  return listing_of(std::move(values));
}

std::size_t weight(const Json& value) {
  std::size_t total = value.is_string() ? as_text(value).size() + 1 : 1;
  if (value.is_structured()) {
    for (const Json& item : value) total += weight(item);
  }
  return total;
}

class AxesReader {
 public:
  AxesReader(const Json& config, std::vector<AxisOverride>& overrides)
      : config_(config), overrides_(overrides) {}

  Axes axes;
  std::vector<const AxisOverride*> applied;

  /// Axes that an override names leave their group, and vary more slowly than the rest of it.
  void read_group(const std::vector<std::string>& names, const Json& values) {
    const auto in_group = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
    std::vector<std::string> replaced;
    for (AxisOverride& flag : overrides_) {
      if (!std::ranges::all_of(flag.names, in_group)) continue;
      try {
        add_columns(flag.names, flag.values, {});
      } catch (const Fault& fault) {
        throw InputError("--axis " + flag.text + ": " + fault.what());
      }
      replaced.insert(replaced.end(), flag.names.begin(), flag.names.end());
      flag.used = axes.overridden = true;
      applied.push_back(&flag);
    }
    add_columns(names, values, replaced);
  }

 private:
  void add_columns(const std::vector<std::string>& names, const Json& values,
                   const std::vector<std::string>& skipped) {
    bool zipped = false;
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (std::ranges::count(skipped, names[column]) > 0) continue;
      if (std::ranges::count(axes.names, names[column]) > 0) {
        throw Fault(values, "the axis " + shown(names[column]) + " is given twice.");
      }
      if (names[column] == device_variable && used_device_)
        throw Fault(values, "an earlier axis uses $DEVICE, which this one would hide. Put this one first.");
      if (axes.names.size() == max_axes)
        throw Fault(values, "more than the limit of " + std::to_string(max_axes) + " axes.");
      AxisValues axis = with_plain_integers(read_column(values, names, column, axes.names),
                                            is_passed_as_number(config_, names[column]));
      axis.zipped = std::exchange(zipped, true);
      axes.product.add(std::move(axis));
      axes.names.push_back(names[column]);
    }
    used_device_ |= mentions_axis(to_line(values), device_variable);
  }

  const Json& config_;
  std::vector<AxisOverride>& overrides_;
  bool used_device_ = false;
};

}  // namespace

std::uint64_t saturating_product(std::uint64_t a, std::uint64_t b) {
  return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

AxisValues read_range(const Json& bounds) {
  if (!bounds.is_array() || bounds.size() < 2 || bounds.size() > 3) {
    throw Fault(bounds, "a range is [min, max] or [min, max, step], not " + shown(bounds) + ".");
  }
  const auto& items = as_list(bounds);
  const auto first = as_integer(items[0]), last = as_integer(items[1]);
  const auto step = items.size() == 3 ? as_integer(items[2], 1) : 1;
  if (last < first) throw Fault(bounds, "the range " + shown(bounds) + " is empty. Put the lower end first.");
  const auto steps = (static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first)) / step;
  return {.first = first, .step = step, .size = std::min(steps, UINT64_MAX - 1) + 1};
}

AxisValues read_choices(const Json& list, const std::vector<std::string>& axis_names) {
  if (as_list(list).empty()) throw Fault(list, "the list of values is empty.");
  std::vector<JsonExpression> values;
  for (const Json& value : as_list(list)) values.push_back(compile_json(value, axis_names));
  return listing_of(std::move(values));
}

void Product::add(AxisValues axis) {
  if (!axis.zipped) size_ = saturating_product(size_, axis.size);
  axes_.push_back(std::move(axis));
}

void Product::bind(std::uint64_t index, Variables& variables) const {
  std::uint64_t period = size_;
  for (const AxisValues& axis : axes_) {
    if (!axis.zipped) period /= axis.size;
    const std::uint64_t at = index / period % axis.size;
    if (axis.listed.empty()) {
      variables.axes.emplace_back(static_cast<std::int64_t>(axis.first + at * axis.step));
      continue;
    }
    const JsonExpression& value = axis.listed[at];
    variables.axes.push_back(value.fill(variables));
    // Axes that each repeat the one before would otherwise double in size until memory ran out.
    if (!value.constant() && weight(variables.axes.back()) > max_expression) {
      throw Fault(*value.source,
                  "this value grows past the limit of " + std::to_string(max_expression) + " items.");
    }
  }
}

std::vector<std::string> read_axis_names(const std::string& key, const Json& where) {
  auto names = text::split(key, ',');
  for (std::string& name : names) {
    name = std::string(text::trim(name));
    const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (!mentions_axis("$" + name) || !std::ranges::all_of(name, allowed)) {
      throw Fault(where, shown(name) + " cannot name an axis. Use a letter, then letters, digits or _.");
    }
  }
  return names;
}

Axes read_axes(const Json& source, const Json& config, std::vector<AxisOverride>& overrides) {
  AxesReader reader(config, overrides);
  for (const auto& [key, values] : as_object(source)) {
    if (!is_note(key, values)) reader.read_group(read_axis_names(key, values), values);
  }
  const auto is_here = [&](const std::string& name) {
    return std::ranges::count(reader.axes.names, name) > 0;
  };
  for (const AxisOverride& flag : overrides) {
    if (std::ranges::all_of(flag.names, is_here) && std::ranges::count(reader.applied, &flag) == 0)
      throw Fault(source, "--axis " + flag.text +
                              " moves axes together that vary by themselves here. Give each its own --axis.");
  }
  return std::move(reader.axes);
}

}  // namespace opbench::spec
