#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "text/json.h"

namespace opbench::spec {

/// Any expression may use this name, unless its config has an axis that is called so.
inline constexpr const char* device_variable = "DEVICE";

struct Variables {
  std::vector<Json> axes;  ///< In the order of their names.
  std::string device;      ///< "cpu" or "cuda".
};

/// A formula over axes, such as "$K * 4", with Python's meaning for each operator.
struct Expression {
  enum class Operation {
    literal,
    variable,
    device,
    list,
    text,
    index,
    negate,
    logical_not,
    logical_and,
    logical_or,
    add,
    subtract,
    multiply,
    divide,
    floor_divide,
    remainder,
    power,
    equal,
    unequal,
    less,
    at_most,
    greater,
    at_least,
    in,
    min,
    max,
    choose
  };
  Operation operation = Operation::literal;
  std::vector<Expression> operands;
  Json literal;
  std::size_t variable = 0;
};

/// Whether a text uses an axis, as "$K * 4" and "rows_${K}.npy" do.
bool mentions_axis(std::string_view text);
bool mentions_axis(std::string_view text, const std::string& name);

/// Both throw InputError, with no place in the message.
Expression parse_expression(std::string_view text, const std::vector<std::string>& axis_names);
Json evaluate(const Expression& expression, const Variables& variables);

}  // namespace opbench::spec
