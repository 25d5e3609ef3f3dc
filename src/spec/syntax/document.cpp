#include "spec/syntax/document.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <unordered_map>

#include "spec/case/field.h"
#include "spec/syntax/bounds.h"
#include "text/strings.h"

namespace opbench::spec {
namespace {

class DocumentParser {
 public:
  DocumentParser(std::string_view text, Document& document) : rest_(text), document_(document) {}

  void parse() {
    skip_blanks();
    if (rest_.empty()) fail("the config is empty. `opbench ops NAME --template` prints one to start from.");
    document_.root = value(0);
    skip_blanks();
    if (!rest_.empty())
      fail("more text follows the end of the config: " + next_text() + ". Check the brackets.");
  }

 private:
  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(document_.name + ":" + std::to_string(line_) + ": " + message);
  }

  std::string next_text() const {
    if (rest_.empty()) return "the end of the file";
    return shown(rest_.substr(0, std::min<std::size_t>(24, rest_.find_first_of("\r\n"))));
  }

  [[noreturn]] void unexpected(const std::string& wanted) const {
    const bool odd_quote =
        rest_.starts_with('\'') || rest_.starts_with("\u201C") || rest_.starts_with("\u201D");
    fail("expected " + wanted + ", found " + next_text() + "." +
         (odd_quote ? " Use plain double quotes." : ""));
  }

  void advance(std::size_t count) {
    for (; count > 0 && !rest_.empty(); --count) {
      if (rest_[0] == '\n' || (rest_[0] == '\r' && !rest_.starts_with("\r\n"))) ++line_;
      rest_.remove_prefix(1);
    }
  }

  void skip_blanks() {
    while (!rest_.empty()) {
      if (std::isspace(static_cast<unsigned char>(rest_[0])) != 0 || rest_[0] == '\x1A') {
        advance(1);
      } else if (rest_.starts_with("\u00A0")) {
        advance(2);
      } else if (rest_.starts_with("\u200B") || rest_.starts_with("\uFEFF")) {
        advance(3);
      } else if (rest_.starts_with("//") || rest_[0] == '#') {
        advance(rest_.find_first_of("\r\n"));
      } else if (rest_.starts_with("/*")) {
        const auto end = rest_.find("*/", 2);
        if (end == std::string_view::npos) fail("this comment has no closing */.");
        advance(end + 2);
      } else {
        return;
      }
    }
  }

  bool take(char wanted) {
    skip_blanks();
    if (!rest_.starts_with(wanted)) return false;
    advance(1);
    return true;
  }

  /// After an item: whether the list or object ends here.
  bool closes(char closer, std::uint32_t opened) {
    if (take(',')) return take(closer);
    if (take(closer)) return true;
    unexpected(std::string("a comma, or a ") + closer + " to close what line " + std::to_string(opened) +
               " opens");
  }

  Json value(int depth) {
    if (depth > max_nesting)
      fail("nested deeper than the limit of " + std::to_string(max_nesting) + " levels.");
    skip_blanks();
    document_.lines.push_back(line_);
    if (take('{')) return object(depth);
    if (take('[')) return list(depth);
    return rest_.starts_with('"') ? Json(quoted()) : word();
  }

  Json list(int depth) {
    const auto opened = line_;
    Json::array_t items;
    for (bool done = take(']'); !done; done = closes(']', opened)) items.push_back(value(depth + 1));
    return items;
  }

  Json object(int depth) {
    const auto opened = line_;
    std::vector<std::pair<std::string, Json>> members;
    std::set<std::string> keys;
    for (bool done = take('}'); !done; done = closes('}', opened)) {
      if (!rest_.starts_with('"')) unexpected("a key in quotes");
      std::string key = quoted();
      const bool repeated = depth > 0 && !keys.insert(key).second;
      if (repeated && !is_note(key))
        fail("the key " + shown(key) + " is given twice in one object. Keep one.");
      if (!take(':')) unexpected("a colon after " + shown(key));
      const auto lines_before = document_.lines.size();
      Json member = value(depth + 1);
      repeated ? document_.lines.resize(lines_before)
               : void(members.emplace_back(std::move(key), std::move(member)));
    }
    // The object's own insertion searches for the key, and its growth copies every value.
    Json::object_t result;
    result.reserve(members.size());
    for (auto& [key, member] : members) result.emplace_back(std::move(key), std::move(member));
    return result;
  }

  std::string quoted() {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"' && rest_[end] != '\n' && rest_[end] != '\r')
      end += rest_[end] == '\\' ? 2 : 1;
    const auto inside = rest_.substr(1, end - 1);
    if (end >= rest_.size() || rest_[end] != '"')
      fail("the text " + shown(inside) + " has no closing quote.");
    rest_.remove_prefix(end + 1);
    if (inside.find('\\') == std::string_view::npos) return std::string(inside);
    // People type tabs in text, which strict JSON forbids.
    const Json text = Json::parse('"' + text::join(text::split(inside, '\t'), "\\t") + '"', nullptr, false);
    if (text.is_discarded())
      fail("unknown escape in \"" + std::string(inside.substr(0, 80)) + R"(". Write a backslash as \\.)");
    return as_text(text);
  }

  Json word() {
    const auto word = rest_.substr(0, std::ranges::find_if(rest_, [](unsigned char c) {
                                        return std::isalnum(c) == 0 && c != '.' && c != '+' && c != '-';
                                      }) - rest_.begin());
    std::optional<Json> result = number_in(word);
    if (word == "true" || word == "True") result = Json(true);
    if (word == "false" || word == "False") result = Json(false);
    if (word == "null" || word == "None") result = Json();
    if (!result)
      unexpected(word.empty() && !rest_.starts_with('$') ? "a value" : "a number, or text in quotes");
    advance(word.size());
    return std::move(*result);
  }

  std::string_view rest_;
  Document& document_;
  std::uint32_t line_ = 1;
};

struct Locator {
  const Document& document;
  std::unordered_map<const Json*, std::string> wanted;
  std::string path;
  std::size_t visited = 0;

  void walk(const Json& value) {
    if (const auto found = wanted.find(&value); found != wanted.end()) {
      if (!document.lines.empty()) found->second += ":" + std::to_string(document.lines[visited]);
      if (!path.empty()) found->second += ": " + path.substr(1);
    }
    ++visited;
    if (value.is_object()) {
      for (const auto& [key, member] : as_object(value)) descend(key, member);
    } else if (value.is_array()) {
      for (std::size_t i = 0; i < value.size(); ++i) descend(std::to_string(i), value[i]);
    }
  }

  void descend(const std::string& step, const Json& child) {
    const auto length = path.size();
    path.append("/").append(step);
    walk(child);
    path.resize(length);
  }
};

}  // namespace

std::vector<std::string> Document::locate(const std::vector<const Json*>& values) const {
  Locator locator{*this};
  for (const Json* value : values) locator.wanted[value] = name;
  locator.walk(root);
  std::vector<std::string> places;
  places.reserve(values.size());
  for (const Json* value : values) places.push_back(locator.wanted[value]);
  return places;
}

std::string Document::explain(const Json* value, const std::string& message) const {
  std::string place = locate({value})[0];
  // "args/0: unknown dtype" says all that "args/0/dtype: unknown dtype" does.
  const auto slash = place.rfind('/');
  if (slash != std::string::npos && message.starts_with("unknown " + place.substr(slash + 1) + " "))
    place.resize(slash);
  return place + ": " + message;
}

Document parse_document(std::string_view text, const std::string& name) {
  Document document{name};
  DocumentParser(text, document).parse();
  return document;
}

std::string config_text(const Json& value, const std::string& indent) {
  if (!value.is_structured()) return to_line(value);
  const bool one_line = value.contains("type") || to_line(value).find('{', 1) == std::string::npos;
  const std::string inner = indent + "  ";
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items()) {
    items.push_back((value.is_object() ? to_line(key) + ": " : "") + config_text(item, inner));
  }
  const auto body =
      one_line ? text::join(items, ", ") : "\n" + inner + text::join(items, ",\n" + inner) + "\n" + indent;
  return value.is_object() ? "{" + body + "}" : "[" + body + "]";
}

}  // namespace opbench::spec
