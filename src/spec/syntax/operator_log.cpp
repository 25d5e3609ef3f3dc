#include "spec/syntax/operator_log.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <optional>
#include <vector>

#include "spec/case/python_name.h"
#include "text/error.h"
#include "text/json.h"
#include "text/strings.h"

namespace opbench::spec {
namespace {

constexpr std::string_view operator_prefix = "Operator:", count_prefix = "cnt:";
constexpr auto logged_note = "_logged";
constexpr int deepest_log_value = 16;

Json typed_value(const char* type, Json value) { return {{"type", type}, {"value", std::move(value)}}; }

std::optional<std::string> logged_dtype(std::string_view word) {
  static const std::map<std::string_view, const char*> names = {
      {"f16", "float16"},   {"bf16", "bfloat16"}, {"f32", "float32"},     {"f64", "float64"},
      {"c32", "complex32"}, {"c64", "complex64"}, {"c128", "complex128"}, {"i8", "int8"},
      {"i16", "int16"},     {"i32", "int32"},     {"i64", "int64"},       {"u8", "uint8"},
      {"b8", "bool"}};
  const auto found = names.find(word);
  return found == names.end() ? std::nullopt : std::optional<std::string>(found->second);
}

/// The GPU that a log was made on stands for the device of the run.
Json logged_device(const std::string& name) {
  return typed_value("device", name.starts_with("cuda") ? "$DEVICE" : name);
}

/// Reads the line of one call. Throws InputError.
class LoggedCall {
 public:
  explicit LoggedCall(std::string_view line) : line_(line), at_(line.find(':') + 1) {}

  /// The count, and the call as an entry of `input`.
  std::pair<std::int64_t, Json> read() {
    const Json count = value(0);
    if (!count.is_number_integer() || count < 1) fail("a count from 1 up");
    expect(',');
    expect('(');
    Json entry = {{"args", Json::array()}};
    expect('(');
    items(')', [&] { entry["args"].push_back(value(0)); });
    expect(',');
    expect('{');
    items('}', [&] {
      const std::string key = quoted();
      expect(':');
      entry["kwargs"][key] = value(0);
    });
    expect(')');
    if (peek() != 0 || at_ < line_.size()) fail("the end of the line");
    return {count.get<std::int64_t>(), std::move(entry)};
  }

 private:
  [[noreturn]] void fail(const std::string& wanted) const {
    constexpr std::size_t most_shown = 20;
    const std::string found =
        at_ < line_.size() ? to_line(std::string(line_.substr(at_, most_shown))) : "the end of the line";
    throw InputError(text::concat("column ", at_ + 1, ": expected ", wanted, ", found ", found, "."));
  }

  char peek() {
    at_ = std::min(line_.find_first_not_of(" \t\r", at_), line_.size());
    return at_ < line_.size() ? line_[at_] : '\0';
  }

  bool take(char c) {
    const bool there = peek() == c;
    at_ += there ? 1 : 0;
    return there;
  }

  void expect(char c) {
    if (!take(c)) fail(text::concat('\'', c, '\''));
  }

  /// Items with commas between them, and perhaps one after, up to `close`.
  template <typename ReadItem>
  void items(char close, const ReadItem& read_item) {
    while (!take(close)) {
      read_item();
      if (!take(',') && peek() != close) fail(text::concat("',' or '", close, '\''));
    }
  }

  std::string quoted() {
    const char quote = peek();
    const std::size_t close = line_.find(quote, at_ + 1);
    if ((quote != '\'' && quote != '"') || close == std::string_view::npos) fail("text in quotes");
    std::string content(line_.substr(at_ + 1, close - at_ - 1));
    if (content.find_first_of("\\$") != std::string::npos) fail("text with no \\ or $");
    at_ = close + 1;
    return content;
  }

  /// A number or a dotted name.
  std::string_view word() {
    peek();
    const std::size_t from = at_;
    while (at_ < line_.size() && (std::isalnum(static_cast<unsigned char>(line_[at_])) != 0 ||
                                  std::string_view("_.+-").find(line_[at_]) != std::string_view::npos))
      ++at_;
    return line_.substr(from, at_ - from);
  }

  Json value(int depth) {
    if (depth > deepest_log_value) fail("a value that is not nested so deeply");
    const char first = peek();
    if (take('[') || take('(')) {
      Json list = Json::array();
      items(first == '[' ? ']' : ')', [&] { list.push_back(value(depth + 1)); });
      return list;
    }
    if (first == '\'' || first == '"') {
      const std::string content = quoted();
      return content == "cuda" || content.starts_with("cuda:") ? logged_device(content) : Json(content);
    }
    const std::size_t start = at_;
    const std::string_view name = word();
    if (name == "True" || name == "False") return name == "True";
    if (name == "None") return nullptr;
    if (const auto integer = text::to_number<std::int64_t>(name)) return *integer;
    if (const auto real = text::to_number<double>(name))
      return std::isfinite(*real) ? Json(*real) : typed_value("float", std::string(name));
    if (const auto dtype = logged_dtype(name)) return *dtype;
    if (name == "T" || name == "ST") return tensor(name == "ST", depth);
    if (name == "torch.device" || name == "device") return device(depth);
    // A dtype, a layout or a memory format. The operator's schema says which.
    if (name.starts_with("torch.") && peek() != '(') return std::string(name.substr(name.find('.') + 1));
    at_ = start;
    fail("a number, a tensor T(...), a dtype, a list or text");
  }

  /// The arguments of a constructor by name. Positional ones take `names` in order.
  Json arguments(const std::vector<std::string>& names, int depth) {
    Json given = Json::object();
    expect('(');
    items(')', [&] {
      const std::size_t start = at_;
      std::string name(word());
      const bool keyword = take('=');
      if (!keyword) name = given.size() < names.size() ? names[given.size()] : "";
      const bool known = std::ranges::count(names, name) > 0;
      if (!keyword || !known) at_ = start;
      if (!known) fail("only " + text::join(names, ", "));
      given[name] = value(depth + 1);
    });
    return given;
  }

  Json tensor(bool sparse, int depth) {
    const std::size_t start = at_;
    Json given = arguments({"shape", "dtype", "stride", "storage_offset"}, depth);
    if (!given["shape"].is_array() || !given["dtype"].is_string()) {
      at_ = start;
      fail("a tensor's sizes and dtype");
    }
    Json tensor = {{"type", "tensor"}};
    for (const auto& [name, field] : given.items()) {
      if (!field.is_null()) tensor[name] = field;
    }
    if (sparse) tensor["layout"] = "sparse_coo";
    tensor["requires_grad"] = false;  // A log has the backward operators as calls of their own.
    return tensor;
  }

  Json device(int depth) {
    const Json type = arguments({"type", "index"}, depth)["type"];
    if (!type.is_string() && !type.is_object()) fail("a device's type before this");
    return type.is_string() ? logged_device(type.get<std::string>()) : type;
  }

  std::string_view line_;
  std::size_t at_;
};

std::string logged_operator(std::string_view line) {
  const std::string name(text::trim(line.substr(operator_prefix.size())));
  // A log is data, and a name such as x.py:f would run code.
  if (name.find('.') == std::string::npos || python_name(name) || python_name("torch.ops." + name))
    throw InputError("expected a name such as aten.mm.default, found " + to_line(name) + ".");
  // For a while, operators that take sizes had a second overload for symbolic ones.
  constexpr std::string_view symbolic = ".SymInt";
  if (name == "aten.sum.SymInt") return "aten.sum.dim_IntList";
  const std::string current =
      name.ends_with(symbolic) ? name.substr(0, name.size() - symbolic.size()) + ".default" : name;
  return current.starts_with("aten.") || current.starts_with("torch.ops.") ? current : "torch.ops." + current;
}

/// What one line of the log gives the config.
struct LogLine {
  std::string op;
  Json entry;
};

/// A carriage return alone ends a line too.
std::vector<std::string> lines_of_log(std::string_view text) {
  std::string plain(text);
  for (std::size_t at = 0; at < plain.size(); ++at)
    if (plain[at] == '\r' && plain[at + 1] != '\n') plain[at] = '\n';
  return text::split(plain, '\n');
}

std::vector<LogLine> read_log_lines(std::string_view text, const std::string& name) {
  std::vector<LogLine> lines;
  std::map<std::string, std::size_t> first_lines;
  std::string op;
  for (const std::string& whole : lines_of_log(text)) {
    const std::string_view line = text::trim(whole);
    lines.emplace_back();
    try {
      if (line.starts_with(operator_prefix)) {
        op = logged_operator(line);
      } else if (line.starts_with(count_prefix) && !op.empty()) {
        auto [count, entry] = LoggedCall(whole).read();
        const auto [first, added] = first_lines.try_emplace(op + to_line(entry), lines.size() - 1);
        if (added) lines.back() = {op, std::move(entry)};
        Json& kept = lines[first->second].entry;
        if (__builtin_add_overflow(kept.value("count", std::int64_t{0}), count, &count))
          throw InputError("the count is too large.");
        kept["count"] = count;
        kept[logged_note] = true;
      } else if (!line.empty() && !line.starts_with('#')) {
        throw InputError(op.empty() ? R"(an operator log begins with "Operator: NAME".)"
                                    : R"(expected "Operator: NAME" or "cnt: N, CALL".)");
      }
    } catch (const InputError& error) {
      throw InputError(text::concat(name, ':', lines.size(), ": ", error.what()));
    }
  }
  return lines;
}

}  // namespace

bool is_operator_log(std::string_view text) {
  text = text::trim(text);
  if (text.starts_with('{') || text.starts_with("/*")) return false;
  const auto follows = [&](char end) {
    return text.find(text::concat(end, operator_prefix)) != std::string_view::npos;
  };
  return text.starts_with(operator_prefix) || text.starts_with(count_prefix) || follows('\n') ||
         follows('\r');
}

bool is_logged_call(const Json& config) {
  return config.contains("input") && config["input"].contains(logged_note);
}

Document parse_operator_log(std::string_view text, const std::string& name) {
  // Each call is written on the line that it has in the log, so that later errors point there.
  std::string config = "{", open_operator;
  for (const auto& [op, entry] : read_log_lines(text, name)) {
    if (!op.empty()) {
      if (!open_operator.empty()) config += op == open_operator ? "," : "]}]},";
      if (op != open_operator) config += to_line(op) + R"(: {"config": [{"input": [)";
      config += to_line(entry);
      open_operator = op;
    }
    config += '\n';
  }
  if (open_operator.empty())
    throw InputError(name + R"(: this operator log has no call. A call is a line that begins with "cnt:".)");
  return parse_document(config + "]}]}}", name);
}

}  // namespace opbench::spec
