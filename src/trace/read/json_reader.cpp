#include "trace/read/json_reader.h"

#include <fmt/format.h>

#include <bit>

namespace opbench::trace {
namespace {

constexpr int deepest_value = 64;

constexpr std::size_t padding = 8;

/// Strings and numbers are scanned eight bytes at a time, each flagged by its top bit.
static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t in_each_byte(unsigned char byte) { return 0x0101010101010101ULL * byte; }

/// The first byte that `flags_of` flags. Flags above the lowest may be false.
template <typename Flags>
[[gnu::always_inline]] inline const char* first_flagged(const char* p, const Flags& flags_of) {
  for (std::uint64_t bytes = 0;; p += sizeof bytes) {
    std::memcpy(&bytes, p, sizeof bytes);
    if (const std::uint64_t flags = flags_of(bytes) & in_each_byte(0x80))
      return p + __builtin_ctzll(flags) / 8;
  }
}

/// Stops at a quote, a backslash, a control character or a byte outside ASCII.
[[gnu::always_inline]] inline const char* past_plain_text(const char* p) {
  return first_flagged(p, [](std::uint64_t bytes) {
    return bytes | (bytes - in_each_byte(' ')) | ((bytes ^ in_each_byte('"')) - in_each_byte(1)) |
           ((bytes ^ in_each_byte('\\')) - in_each_byte(1));
  });
}

[[gnu::always_inline]] inline const char* past_digits(const char* p) {
  return first_flagged(p, [](std::uint64_t bytes) {
    return bytes | (bytes - in_each_byte('0')) | (bytes + in_each_byte(0x7f - '9'));
  });
}

bool is_digit(int c) { return c >= '0' && c <= '9'; }

bool in_word(int c) {
  return is_digit(c) || c == '.' || c == '-' || c == '+' || c == '/' ||
         ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/// The end of the JSON number at `p`, or null.
[[gnu::always_inline]] inline const char* past_number(const char* p) {
  if (*p == '-') ++p;
  if (!is_digit(*p)) return nullptr;
  p = *p == '0' ? p + 1 : past_digits(p);
  if (*p == '.' && is_digit(p[1])) p = past_digits(p + 1);
  if (*p != 'e' && *p != 'E') return p;
  p += p[1] == '-' || p[1] == '+' ? 2 : 1;
  return is_digit(*p) ? past_digits(p) : nullptr;
}

}  // namespace

JsonReader::JsonReader(Blocks blocks, std::string name)
    : blocks_(std::move(blocks)),
      name_(std::move(name)),
      window_(padding, '\0'),
      at_(window_.data()),
      end_(at_) {
  if (preview(3) == "\xef\xbb\xbf") at_ += 3;
}

bool JsonReader::fill() {
  const std::string_view block = drained_ ? std::string_view() : blocks_();
  drained_ = block.empty();
  if (drained_) return false;
  dropped_ += at_ - window_.data();
  window_.resize(window_.size() - padding);
  window_.erase(0, at_ - window_.data()).append(block).append(padding, '\0');
  at_ = window_.data();
  end_ = at_ + window_.size() - padding;
  return true;
}

std::string_view JsonReader::preview(std::size_t count) {
  ahead(count);
  return std::string_view(at_, end_).substr(0, count);
}

char JsonReader::peek_past_space() {
  do {
    const char* p = at_;
    for (;; ++p) {
      while (*p == ' ') ++p;
      if (*p == '\t' || *p == '\r') continue;
      if (*p != '\n') break;
      ++line_;
      line_start_ = dropped_ + (p + 1 - window_.data());
    }
    at_ = p;
  } while (at_ == end_ && fill());
  return *at_;
}

[[gnu::always_inline]] inline std::string_view JsonReader::plain_string(const char* close) {
  const std::string_view content(at_ + 1, close);
  if (echoing_ > 0) echo_.append(at_, close + 1 - at_);
  at_ = close + 1;
  return content;
}

std::string_view JsonReader::string() {
  if (peek() != '"') fail_expecting("a string");
  const char* stop = past_plain_text(at_ + 1);
  return *stop == '"' ? plain_string(stop) : awkward_string();
}

std::string_view JsonReader::label(std::string_view next_key) {
  if (peek() != '"') fail_expecting("a string");
  const char* stop = past_plain_text(at_ + 1);
  return std::memcmp(stop, "\", \"", 4) == 0 ? plain_string(stop) : awkward_label(next_key);
}

Key JsonReader::key() {
  if (peek() == '"' && echoing_ == 0) {
    const std::string_view name(at_ + 1, past_plain_text(at_ + 1));
    if (std::memcmp(name.data() + name.size(), "\":", 2) == 0) {
      at_ += name.size() + 3;
      return {name};
    }
  }
  key_ = string();  // Looking for the colon may move the window.
  expect(':', "':'");
  return {key_};
}

std::string_view JsonReader::word() {
  const char* past = past_number(at_);
  if (past == nullptr || (*past != ',' && *past != '\n' && *past != ']' && *past != '}'))
    return awkward_word();
  const std::string_view text(at_, past);
  if (echoing_ > 0) echo_ += text;
  at_ = past;
  return text;
}

std::string_view JsonReader::awkward_word() {
  std::size_t length = 0;
  while (in_word(ahead(length))) ++length;
  if (length == 0) fail_expecting("a value");
  if (ahead(length) < 0) fail_cut_short();
  const std::string_view text(at_, length);
  if (past_number(at_) != at_ + length && text != "true" && text != "false" && text != "null")
    return odd_word(length);
  if (echoing_ > 0) echo_ += text;
  at_ += length;
  return text;
}

std::string_view JsonReader::scalar() {
  const char first = peek();
  if (first == '"') return string();
  if (first != '[' && first != '{') return word();
  skip();
  return {};
}

std::int64_t JsonReader::integer() {
  const auto value = to_integer(scalar());
  if (!value) fail("the value before this is not an integer");
  return *value;
}

void JsonReader::skip_nested(bool loose, int depth) {
  if (depth > deepest_value) fail(fmt::format("values nest more than {} deep", deepest_value));
  switch (peek()) {
    case '{':
      return object([&](Key) { skip_nested(false, depth + 1); });
    case '[':
      return array([&] { skip_nested(loose, depth + 1); });
    case '"':
      if (loose && depth > 0) return loose_string();
      string();
      return;
    default:
      word();
  }
}

void JsonReader::expect_end() {
  peek();
  if (at_ != end_) fail_expecting("the end of the file");
}

std::string JsonReader::position() const {
  return fmt::format("{}:{}", line_, dropped_ + (at_ - window_.data()) - line_start_ + 1);
}

void JsonReader::fail(std::string_view problem) const {
  throw InputError(fmt::format("{}:{}: {}", name_, position(), problem));
}

void JsonReader::fail_cut_short() const {
  throw CutShort(fmt::format("{}:{}: the file ends in the middle of the trace", name_, position()));
}

void JsonReader::fail_expecting(std::string_view what) {
  if (at_ == end_) fail_cut_short();
  const std::string_view found = preview(24);
  fail(fmt::format("expected {} at {:?} (byte {})", what, found.substr(0, found.find('\n')),
                   dropped_ + (at_ - window_.data())));
}

}  // namespace opbench::trace
