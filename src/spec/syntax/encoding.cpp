#include "spec/syntax/encoding.h"

namespace opbench::spec {
namespace {

std::string from_wide(std::string_view bytes, std::size_t width, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    char32_t value = 0;
    for (std::size_t i = 0; i < width; ++i) {
      value = value << 8 | static_cast<unsigned char>(bytes[at + (big_endian ? i : width - 1 - i)]);
    }
    return value;
  };
  std::string text;
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    char32_t code = unit(at);
    if (width == 2 && code >> 10 == 0x36 && at + 4 <= bytes.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_utf8(text, code);
  }
  return text;
}

/// The length of the UTF-8 character that `bytes` begins with, or 0 if it begins with none.
std::size_t utf8_length(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (length > bytes.size()) return 0;
  char32_t code = lead & (0x7F >> length);
  for (const char byte : bytes.substr(1, length - 1)) code = code << 6 | (byte & 0x3F);
  std::string again;
  append_utf8(again, code);
  return again == bytes.substr(0, length) ? length : 0;
}

std::string from_narrow(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t length = utf8_length(bytes);
    length > 0 ? void(text += bytes.substr(0, length))
               : append_utf8(text, static_cast<unsigned char>(bytes[0]));
    bytes.remove_prefix(length > 0 ? length : 1);
  }
  return text;
}

std::string decode(std::string_view bytes) {
  // A config begins with a byte-order mark or with ASCII, so the place of the zero bytes gives the width.
  const auto zero = [&](std::size_t at) { return at < bytes.size() && bytes[at] == 0; };
  if (zero(0) && zero(1)) return from_wide(bytes, 4, true);
  if (zero(2) && zero(3)) return from_wide(bytes, 4, false);
  if (zero(0) || bytes.starts_with("\xFE\xFF")) return from_wide(bytes, 2, true);
  if (zero(1) || bytes.starts_with("\xFF\xFE")) return from_wide(bytes, 2, false);
  return from_narrow(bytes);
}

}  // namespace

void append_utf8(std::string& text, char32_t code) {
  if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) code = 0xFFFD;
  const int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(leads[trailing] | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string to_utf8(std::string_view bytes) {
  std::string text = decode(bytes);
  while (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace opbench::spec
