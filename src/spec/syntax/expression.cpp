#include "spec/syntax/expression.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "spec/case/field.h"
#include "spec/syntax/bounds.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::spec {
namespace {

using Op = Expression::Operation;

struct Infix {
  std::string_view symbol;
  Op operation;
  int precedence;
};

constexpr int not_precedence = 3, comparison_precedence = 4, sign_precedence = 7;

/// A symbol comes before those that it begins with.
constexpr Infix infixes[] = {
    {"||", Op::logical_or, 1},   {"or", Op::logical_or, 1}, {"&&", Op::logical_and, 2},
    {"and", Op::logical_and, 2}, {"==", Op::equal, 4},      {"!=", Op::unequal, 4},
    {"<=", Op::at_most, 4},      {">=", Op::at_least, 4},   {"<", Op::less, 4},
    {">", Op::greater, 4},       {"in", Op::in, 4},         {"+", Op::add, 5},
    {"-", Op::subtract, 5},      {"**", Op::power, 8},      {"*", Op::multiply, 6},
    {"//", Op::floor_divide, 6}, {"/", Op::divide, 6},      {"%", Op::remainder, 6}};

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

Expression constant(Json value) { return {Op::literal, {}, std::move(value)}; }

template <typename... Operands>
Expression combine(Op operation, Operands... operands) {
  Expression result{operation};
  (result.operands.push_back(std::move(operands)), ...);
  return result;
}

/// Precedence climbing.
class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, const std::vector<std::string>& names)
      : rest_(text), names_(names) {}

  Expression formula() {
    Expression result = conditional();
    rest_ = text::trim(rest_);
    if (!rest_.empty()) unexpected("an operator");
    return result;
  }

  /// Text with "${NAME}" in it.
  Expression interpolation() {
    Expression result{Op::text};
    while (!rest_.empty()) {
      const auto plain = rest_.substr(0, rest_.find("${"));
      if (!plain.empty()) result.operands.push_back(constant(plain));
      rest_.remove_prefix(plain.size());
      if (!take("${")) break;
      result.operands.push_back(variable());
      expect("}");
    }
    if (result.operands.size() == 1) return std::move(result.operands[0]);
    return result;
  }

 private:
  [[noreturn]] void unexpected(const std::string& wanted) const {
    throw InputError("expected " + wanted +
                     (rest_.empty() ? " at the end." : " before " + shown(rest_) + "."));
  }

  bool take(std::string_view symbol) {
    const auto rest = rest_.substr(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
    if (!rest.starts_with(symbol)) return false;
    const bool longer_word = is_name_character(symbol.back()) && rest.size() > symbol.size() &&
                             is_name_character(rest[symbol.size()]);
    if (!longer_word) rest_ = rest.substr(symbol.size());
    return !longer_word;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) unexpected(shown(symbol));
  }

  std::string name() {
    const auto word = rest_.substr(0, std::ranges::find_if_not(rest_, is_name_character) - rest_.begin());
    rest_.remove_prefix(word.size());
    return std::string(word);
  }

  Expression variable() {
    const std::string word = name();
    const auto found = std::ranges::find(names_, word);
    if (found != names_.end())
      return {Op::variable, {}, {}, static_cast<std::size_t>(found - names_.begin())};
    if (word == device_variable) return {Op::device};
    auto known = names_;
    known.emplace_back(device_variable);
    std::string advice = word.size() > 2 ? text::did_you_mean(word, known) : "";
    if (advice.empty())
      advice = names_.empty() ? " Define it under \"axes\"."
                              : " Defined so far: " + text::join(names_, ", ") + ".";
    throw InputError("unknown axis " + shown(word) + "." + advice);
  }

  Expression conditional() {
    Expression chosen = binary(1);
    if (!take("if")) return chosen;
    Expression condition = binary(1);
    expect("else");
    return combine(Op::choose, std::move(condition), std::move(chosen), conditional());
  }

  const Infix* take_infix(int least) {
    const auto before = rest_;
    for (const Infix& infix : infixes) {
      if (!take(infix.symbol)) continue;
      if (infix.precedence >= least) return &infix;
      break;
    }
    rest_ = before;
    return nullptr;
  }

  Expression binary(int least) {
    Expression left = prefixed();
    bool compared = false;
    while (const Infix* infix = take_infix(least)) {
      if (infix->precedence == comparison_precedence && std::exchange(compared, true)) {
        throw InputError("comparisons cannot be chained. Join them with \"and\".");
      }
      left = combine(infix->operation, std::move(left),
                     binary(infix->operation == Op::power ? sign_precedence : infix->precedence + 1));
    }
    return left;
  }

  Expression prefixed() {
    if (take("not") || take("!")) return combine(Op::logical_not, binary(not_precedence));
    if (take("-")) return combine(Op::negate, binary(sign_precedence));
    Expression result = atom();
    while (take("[")) {
      result = combine(Op::index, std::move(result), conditional());
      expect("]");
    }
    return result;
  }

  Expression sequence(Op operation, std::string_view closer) {
    Expression result{operation};
    do {
      result.operands.push_back(conditional());
    } while (take(","));
    expect(closer);
    return result;
  }

  Expression quoted(std::string_view quote) {
    const auto text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return constant(text);
  }

  Expression number() {
    std::size_t length = 0;
    while (length < rest_.size() && (is_name_character(rest_[length]) || rest_[length] == '.' ||
                                     (length > 0 && rest_[length - 1] == 'e' && rest_[length] == '-'))) {
      ++length;
    }
    const auto word = rest_.substr(0, length);
    if (auto value = number_in(word)) {
      rest_.remove_prefix(length);
      return constant(std::move(*value));
    }
    if (word.empty()) unexpected("a number or an axis");
    throw InputError(
        shown(word) +
        " is no number. Write an axis as $NAME, text in 'quotes', and an axis within text as ${NAME}.");
  }

  Expression atom() {
    if (take("${")) {
      Expression axis = variable();
      expect("}");
      return axis;
    }
    if (take("$")) return variable();
    if (take("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    if (take("[")) return sequence(Op::list, "]");
    if (take("min(")) return sequence(Op::min, ")");
    if (take("max(")) return sequence(Op::max, ")");
    if (take("'")) return quoted("'");
    if (take("\"")) return quoted("\"");
    if (take("true") || take("True")) return constant(true);
    if (take("false") || take("False")) return constant(false);
    if (take("null") || take("None")) return constant(nullptr);
    rest_ = text::trim(rest_);
    return number();
  }

  std::string_view rest_;
  const std::vector<std::string>& names_;
};

}  // namespace

bool mentions_axis(std::string_view text, const std::string& name) {
  for (auto at = text.find('$' + name); at != std::string_view::npos; at = text.find('$' + name, at + 1)) {
    const auto rest = text.substr(at + 1 + name.size());
    if (rest.empty() || (std::isalnum(static_cast<unsigned char>(rest[0])) == 0 && rest[0] != '_'))
      return true;
  }
  return text.find("${" + name + "}") != std::string_view::npos;
}

bool mentions_axis(std::string_view text) {
  for (auto at = text.find('$'); at != std::string_view::npos && at + 1 < text.size();
       at = text.find('$', at + 1)) {
    const auto next = static_cast<unsigned char>(text[at + 1]);
    if (std::isalpha(next) != 0 || next == '_' || next == '{') return true;
  }
  return false;
}

Expression parse_expression(std::string_view text, const std::vector<std::string>& axis_names) {
  // This also bounds the depth of the recursion.
  if (text.size() > max_expression) {
    throw InputError("longer than the limit of " + std::to_string(max_expression) + " characters.");
  }
  try {
    return ExpressionParser(text, axis_names).formula();
  } catch (const InputError&) {
    if (text.find("${") == std::string_view::npos) throw;
    return ExpressionParser(text, axis_names).interpolation();
  }
}

}  // namespace opbench::spec
