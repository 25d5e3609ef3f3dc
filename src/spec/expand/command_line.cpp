#include "spec/expand/command_line.h"

#include <algorithm>
#include <cctype>

#include "spec/case/field.h"
#include "spec/case/python_name.h"
#include "spec/syntax/bounds.h"
#include "text/strings.h"

namespace opbench::spec {
namespace {

/// The pieces of `text` between those of `separators` that stand outside all brackets and quotes.
std::vector<std::string_view> split_outside(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  std::string closers;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (closers.ends_with(c)) {
      closers.pop_back();
    } else if (closers.ends_with('"') || closers.ends_with('\'')) {
      continue;
    } else if (const auto kind = std::string_view("([{\"'").find(c); kind != std::string_view::npos) {
      closers += ")]}\"'"[kind];
      if (std::ssize(closers) > max_nesting) throw InputError("nested deeper than the limit of 64 levels.");
    } else if (c == ')' || c == ']' || c == '}') {
      throw InputError(std::string("a ") + c + " closes nothing in " + shown(text) + ".");
    } else if (closers.empty() && separators.find(c) != std::string_view::npos) {
      pieces.push_back(text::trim(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  if (!closers.empty())
    throw InputError(std::string("a ") + closers.back() + " is missing from " + shown(text) + ".");
  if (const auto last = text::trim(text.substr(start)); !last.empty()) pieces.push_back(last);
  return pieces;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.';
  });
}

bool enclosed(std::string_view text, char opener, char closer) {
  return text.size() >= 2 && text.front() == opener && text.back() == closer;
}

std::string_view inside(std::string_view text) { return text.substr(1, text.size() - 2); }

Json parse_word(std::string_view text);

Json parse_words(std::string_view text) {
  Json items = Json::array();
  for (const auto piece : split_outside(text, ",")) {
    if (piece.empty()) throw InputError("a value is missing between commas in " + shown(text) + ".");
    items.push_back(parse_word(piece));
  }
  return items;
}

void set_once(Json& object, const std::string& key, Json value) {
  if (object.contains(key)) throw InputError(shown(key) + " is given twice.");
  object[key] = std::move(value);
}

/// `key=value, ...`, or JSON's `"key": value, ...`.
Json parse_members(std::string_view text, Json object) {
  for (const auto piece : split_outside(text, ",")) {
    const auto sign = piece.find_first_of("=:");
    const Json key = parse_word(piece.substr(0, sign));
    if (sign == std::string_view::npos || !key.is_string())
      throw InputError("expected KEY=VALUE, found " + shown(piece) + ".");
    set_once(object, as_text(key), parse_word(piece.substr(sign + 1)));
  }
  return object;
}

/// DTYPE[SIZES] or DTYPE[SIZES]{FIELDS}.
std::optional<Json> parse_tensor(std::string_view text) {
  const auto open = text.find('[');
  const auto dtype = text.substr(0, open);
  // "$S[0]" is an item of an axis, so an axis gives a dtype as "${T}[8]".
  if (open == std::string_view::npos ||
      !(is_identifier(dtype) || (dtype.starts_with("${") && dtype.ends_with('}'))))
    return {};
  const auto fields = text.ends_with('}') ? text.find("]{") : std::string_view::npos;
  const auto shape = text.substr(open, fields == std::string_view::npos ? fields : fields + 1 - open);
  if (!shape.ends_with(']'))
    throw InputError("expected a tensor such as float32[8,16], found " + shown(text) + ".");
  Json tensor{{"type", "tensor"}, {"dtype", dtype}, {"shape", parse_words(inside(shape))}};
  if (fields == std::string_view::npos) return tensor;
  return parse_members(inside(text.substr(fields + 1)), std::move(tensor));
}

Json parse_word(std::string_view text) {
  text = text::trim(text);
  if (enclosed(text, '"', '"') || enclosed(text, '\'', '\'')) return inside(text);
  if (auto number = number_in(text)) return std::move(*number);
  if (text == "true" || text == "True") return true;
  if (text == "false" || text == "False") return false;
  if (text == "None" || text == "null") return nullptr;
  if (text.starts_with('[') || text.starts_with('{')) split_outside(text, "");
  if (enclosed(text, '{', '}')) return parse_members(inside(text), Json::object());
  const bool formula = mentions_axis(text) && text.find(',') == std::string_view::npos;
  if (enclosed(text, '[', ']') || (enclosed(text, '(', ')') && !formula)) return parse_words(inside(text));
  if (auto tensor = parse_tensor(text)) return std::move(*tensor);
  return text;
}

Json parse_call(const std::vector<std::string_view>& words) {
  Json call{{"args", Json::array()}};
  for (const auto word : words) {
    const auto sign = word.find('=');
    if (sign != std::string_view::npos && is_identifier(text::trim(word.substr(0, sign)))) {
      set_once(call["kwargs"], std::string(text::trim(word.substr(0, sign))),
               parse_word(word.substr(sign + 1)));
    } else {
      call["args"].push_back(parse_word(word));
    }
  }
  return call;
}

Json parse_axis_values(std::string_view text) {
  const bool powers = text.starts_with("pow2:");
  if (powers) text.remove_prefix(5);
  const auto dots = text.find("..");
  if (dots == std::string_view::npos || !number_in(text.substr(0, dots))) {
    if (powers) throw InputError("expected pow2:MIN..MAX.");
    return parse_words(text);
  }
  Json bounds = Json::array({parse_word(text.substr(0, dots))});
  for (const auto& piece : text::split(text.substr(dots + 2), ':')) bounds.push_back(parse_word(piece));
  return {{powers ? "pow2" : "range", bounds}};
}

}  // namespace

AxisOverride parse_axis_override(const std::string& text) {
  try {
    const auto sign = text.find('=');
    if (sign == std::string::npos) throw InputError("expected NAME=VALUES, such as M=64,128.");
    AxisOverride flag{.text = text,
                      .values = parse_axis_values(text::trim(std::string_view(text).substr(sign + 1)))};
    flag.names = read_axis_names(text.substr(0, sign), flag.values);
    return flag;
  } catch (const InputError& error) {
    throw InputError("--axis " + text + ": " + error.what());
  }
}

Json parse_setting_flag(const std::string& text) {
  const auto sign = text.find('=');
  const std::string name(text::trim(std::string_view(text).substr(0, sign)));
  if (sign == std::string::npos || !is_identifier(name) || is_note(name))
    throw InputError("expected SETTING=VALUES, such as threads=1,2.");
  return Json::object({{name, parse_axis_values(text::trim(std::string_view(text).substr(sign + 1)))}});
}

std::pair<std::string, Json> parse_variant_flag(const std::string& text) {
  // A lambda's own text may hold = and braces.
  const auto is_lambda = [](std::string_view op) {
    return op.starts_with("lambda") && op.find_first_of(" *:") == std::string_view("lambda").size();
  };
  std::string_view op = text::trim(text), name = op;
  if (const auto sign = op.find_first_of("={:/"); !is_lambda(op) && sign != op.npos && op[sign] == '=') {
    name = text::trim(op.substr(0, sign));
    op = text::trim(op.substr(sign + 1));
  }
  const auto brace = op.find('{');
  if (is_lambda(op) || brace == op.npos) return {std::string(name), op};
  Json variant = Json::object({{"settings", parse_word(op.substr(brace))}});
  if (brace > 0) variant["op"] = op.substr(0, brace);
  return {std::string(name), std::move(variant)};
}

Json inline_config(const std::vector<std::string>& words, const std::vector<AxisOverride>& axes) {
  try {
    const std::string_view first = text::trim(words[0]);
    // A lambda's parentheses are its own, and so are those in a file's path.
    const auto open = python_name(first)
                          ? std::string_view::npos
                          : first.find('(', first.find(".py:") == first.npos ? 0 : first.find(".py:"));
    Json config = Json::object();
    for (const AxisOverride& axis : axes) {
      // An axis that the call never uses may be meant for a file. If not, it is reported as unknown.
      const auto used = [&](const std::string& name) {
        return std::ranges::any_of(words, [&](const std::string& word) { return mentions_axis(word, name); });
      };
      if (std::ranges::any_of(axis.names, used)) config["axes"][text::join(axis.names, ",")] = axis.values;
    }
    if (open != std::string_view::npos) {
      if (!first.ends_with(')'))
        throw InputError("expected NAME(BUILD ARGUMENTS), found " + shown(first) + ".");
      config["build"] = Json::array({parse_call(split_outside(inside(first.substr(open)), ","))});
    }
    config["input"] = Json::array({parse_call({words.begin() + 1, words.end()})});
    Json root = Json::object();
    root[std::string(first.substr(0, open))]["config"] = Json::array({config});
    return root;
  } catch (const InputError& error) {
    throw InputError(std::string("--op: ") + error.what());
  }
}

}  // namespace opbench::spec
