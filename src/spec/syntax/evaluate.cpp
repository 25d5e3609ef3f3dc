#include <algorithm>
#include <cmath>

#include "spec/case/field.h"
#include "spec/syntax/expression.h"

namespace opbench::spec {
namespace {

using Operation = Expression::Operation;

double numeric(const Json& value) {
  if (!value.is_number()) throw InputError(shown(value) + " is not a number.");
  return value.get<double>();
}

bool truth(const Json& value) {
  if (!value.is_boolean())
    throw InputError(shown(value) + " is neither true nor false. Compare it with something.");
  return value.get<bool>();
}

[[noreturn]] void overflow() { throw InputError("the result does not fit in 64 bits."); }

std::int64_t product(std::int64_t a, std::int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) overflow();
  return a;
}

double real_arithmetic(Operation operation, double a, double b) {
  switch (operation) {
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / b;
    case Operation::floor_divide:
      return std::floor(a / b);
    case Operation::remainder:
      return a - b * std::floor(a / b);
    default:
      return std::pow(a, b);
  }
}

/// Nothing where the result is no integer.
std::optional<std::int64_t> integer_arithmetic(Operation operation, std::int64_t a, std::int64_t b) {
  std::int64_t result = 1;
  if (operation == Operation::multiply) return product(a, b);
  if (operation == Operation::add || operation == Operation::subtract) {
    if (operation == Operation::add ? __builtin_add_overflow(a, b, &result)
                                    : __builtin_sub_overflow(a, b, &result))
      overflow();
    return result;
  }
  if (operation == Operation::power) {
    if (b < 0) return std::nullopt;
    for (; b > 0; b /= 2) {
      if (b % 2 == 1) result = product(result, a);
      if (b > 1) a = product(a, a);
    }
    return result;
  }
  if (b == -1) return operation == Operation::remainder ? 0 : product(a, -1);
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  if (operation == Operation::remainder) return a % b + (rounded_up ? b : 0);
  if (operation == Operation::divide && a % b != 0) return std::nullopt;
  return a / b - (rounded_up ? 1 : 0);
}

Json arithmetic(Operation operation, const Json& a, const Json& b) {
  const auto x = numeric(a), y = numeric(b);
  if (y == 0 && (operation == Operation::divide || operation == Operation::floor_divide ||
                 operation == Operation::remainder)) {
    throw InputError("division by zero.");
  }
  if (a.is_number_integer() && b.is_number_integer()) {
    if (const auto exact = integer_arithmetic(operation, as_integer(a), as_integer(b))) return *exact;
  }
  return real_arithmetic(operation, x, y);
}

bool less(const Json& a, const Json& b) {
  if (a.is_number_integer() && b.is_number_integer()) return as_integer(a) < as_integer(b);
  return numeric(a) < numeric(b);
}

Json binary(Operation operation, const Json& a, const Json& b) {
  switch (operation) {
    case Operation::equal:
      return a == b;
    case Operation::unequal:
      return a != b;
    case Operation::less:
      return less(a, b);
    case Operation::greater:
      return less(b, a);
    case Operation::at_most:
      return less(a, b) || a == b;
    case Operation::at_least:
      return less(b, a) || a == b;
    case Operation::in:
      return std::ranges::any_of(as_list(b), [&](const Json& item) { return item == a; });
    case Operation::min:
      return less(b, a) ? b : a;
    case Operation::max:
      return less(a, b) ? b : a;
    case Operation::index: {
      const auto size = std::ssize(as_list(a));
      const auto index = as_integer(b);
      if (index < -size || index >= size) throw InputError(shown(a) + " has no item " + shown(b) + ".");
      return as_list(a)[index < 0 ? index + size : index];
    }
    default:
      return arithmetic(operation, a, b);
  }
}

}  // namespace

Json evaluate(const Expression& expression, const Variables& variables) {
  const auto operand = [&](std::size_t i) { return evaluate(expression.operands[i], variables); };
  const std::size_t count = expression.operands.size();
  switch (expression.operation) {
    case Operation::literal:
      return expression.literal;
    case Operation::variable:
      return variables.axes[expression.variable];
    case Operation::device:
      return variables.device;
    case Operation::negate:
      return arithmetic(Operation::multiply, -1, operand(0));
    case Operation::logical_not:
      return !truth(operand(0));
    case Operation::logical_and:
      return truth(operand(0)) && truth(operand(1));
    case Operation::logical_or:
      return truth(operand(0)) || truth(operand(1));
    case Operation::choose:
      return operand(truth(operand(0)) ? 1 : 2);
    case Operation::list: {
      Json::array_t items;
      for (std::size_t i = 0; i < count; ++i) items.push_back(operand(i));
      return items;
    }
    case Operation::text: {
      std::string text;
      for (std::size_t i = 0; i < count; ++i) {
        const Json part = operand(i);
        text += part.is_string() ? as_text(part) : to_line(part);
      }
      return text;
    }
    default: {
      Json result = operand(0);
      for (std::size_t i = 1; i < count; ++i) result = binary(expression.operation, result, operand(i));
      return result;
    }
  }
}

}  // namespace opbench::spec
