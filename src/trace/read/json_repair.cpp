// The slow paths of JsonReader: escapes, and the damage that it mends.
#include <fmt/format.h>

#include <algorithm>

#include "text/json.h"
#include "trace/read/json_reader.h"

namespace opbench::trace {
namespace {

/// How far a repair looks for the true end of a string.
constexpr std::size_t longest_repair = 1 << 16;

}  // namespace

std::size_t JsonReader::closing_quote() {
  for (std::size_t i = 1;; ++i) {
    const int byte = ahead(i);
    if (byte == '"') return i;
    if (byte == '\\') ++i;
    if (byte < 0) fail_cut_short();
  }
}

std::size_t JsonReader::past_space(std::size_t distance) {
  while (ahead(distance) == ' ' || ahead(distance) == '\n' || ahead(distance) == '\r' ||
         ahead(distance) == '\t') {
    ++distance;
  }
  return distance;
}

std::string_view JsonReader::awkward_string() {
  const std::size_t close = closing_quote();
  const Json parsed = Json::parse(std::string_view(at_, close + 1), nullptr, /*allow_exceptions=*/false);
  if (!parsed.is_string()) return unescaped_string(close);
  decoded_ = parsed.get<std::string>();
  return accept_decoded(close);
}

std::string_view JsonReader::unescaped_string(std::size_t close) {
  note_repair("text that was not escaped");
  // The round trip replaces bytes that are not UTF-8.
  const std::string escaped = to_line(std::string(at_ + 1, close - 1));
  decoded_ = Json::parse(std::string_view(escaped)).get<std::string>();
  return accept_decoded(close);
}

std::string_view JsonReader::accept_decoded(std::size_t close) {
  if (echoing_ > 0) echo_ += to_line(decoded_);
  for (const char* past = at_ + close + 1; at_ != past; ++at_) {
    if (*at_ != '\n') continue;
    ++line_;
    line_start_ = dropped_ + (at_ + 1 - window_.data());
  }
  return decoded_;
}

std::string_view JsonReader::awkward_label(std::string_view next_key) {
  const std::size_t after = past_space(closing_quote() + 1);
  if (ahead(after) == '}' || (ahead(after) == ',' && ahead(past_space(after + 1)) == '"')) return string();

  const std::string_view rest = preview(longest_repair);
  const std::size_t key = rest.find(fmt::format("\"{}\":", next_key), 1);
  if (key == std::string_view::npos) {
    // The file may end inside the label, but only if no later part of the record follows.
    if (rest.size() < longest_repair && rest.find('}') == std::string_view::npos) fail_cut_short();
    return string();
  }
  const std::string_view before = rest.substr(0, rest.find_last_not_of(" \n", key - 1) + 1);
  // Other damage, such as a lost quote, must not pass for a label that swallows the rest of a record.
  const auto holds = [&](std::string_view part) { return before.find(part) != std::string_view::npos; };
  if (before.size() < 3 || !before.ends_with("\",") || holds("\"inputs\":") || holds("\"ts\":"))
    return string();
  return unescaped_string(before.size() - 2);
}

void JsonReader::loose_string() {
  const auto ends_item = [this](std::size_t quote) {
    const int next = ahead(past_space(quote + 1));
    return next == ',' || next == ']' || next < 0;
  };
  if (!ends_item(closing_quote())) {
    bool inside_pair = false;
    for (std::size_t i = 1; i < longest_repair && ahead(i) > 0 && ahead(i) != '\n'; ++i) {
      if (ahead(i) != '"') continue;
      if (!inside_pair && ends_item(i)) {
        unescaped_string(i);
        return;
      }
      inside_pair = !inside_pair;
    }
  }
  string();
}

std::string_view JsonReader::odd_word(std::size_t length) {
  static constexpr std::string_view known[] = {"inf", "-inf", "nan",      "-nan",
                                               "N/A", "NaN",  "Infinity", "-Infinity"};
  const auto* found = std::ranges::find(known, std::string_view(at_, length));
  if (found == std::end(known)) fail_expecting("a value");
  note_repair("a bare inf, nan or N/A");
  decoded_ = *found;
  return accept_decoded(length - 1);
}

void JsonReader::skip_or_blank() {
  if (peek() != ',' && peek() != '}') return skip();
  note_repair("a key with no value");
  if (echoing_ > 0) echo_ += "null";
}

void JsonReader::note_repair(const char* kind) {
  Repair& repair = repairs_[kind];
  if (repair.count++ == 0) repair.first_position = position();
}

std::vector<std::string> JsonReader::repairs() const {
  std::vector<std::string> sentences;
  sentences.reserve(repairs_.size());
  for (const auto& [kind, repair] : repairs_) {
    sentences.push_back(
        fmt::format("{}:{}: repaired {} ({} in all)", name_, repair.first_position, kind, repair.count));
  }
  return sentences;
}

}  // namespace opbench::trace
