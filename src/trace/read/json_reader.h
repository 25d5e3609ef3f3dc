#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/error.h"
#include "trace/read/numbers.h"

namespace opbench::trace {

/// Gives the next block of a file, valid until the next call, and nothing at the end.
using Blocks = std::function<std::string_view()>;

/// The text ended inside a value.
struct CutShort : InputError {
  using InputError::InputError;
};

/// An object's key. A reader tries it against many literals, so that comparison is always made in line.
struct Key : std::string_view {
  template <std::size_t size>
  [[gnu::always_inline]] bool operator==(const char (&literal)[size]) const {
    return length() == size - 1 && std::memcmp(begin(), literal, size - 1) == 0;
  }
  template <std::size_t size>
  bool operator!=(const char (&literal)[size]) const {
    return !operator==(literal);
  }
};

/// Pulls JSON from a stream through a small window, and repairs the kinds of damage that PyTorch's writers
/// cause. Anything else is an InputError with the line and column. JSON libraries refuse such files, and
/// the fast ones hold more than the file's size in memory.
///
/// A string_view that it returns is valid until the next call.
class JsonReader {
 public:
  JsonReader(Blocks blocks, std::string name);
  JsonReader(const JsonReader&) = delete;
  JsonReader& operator=(const JsonReader&) = delete;

  /// The first character of the next token, or 0 at the end.
  [[gnu::always_inline]] char peek() {
    at_ += *at_ == ' ' ? 1 : 0;
    return static_cast<unsigned char>(*at_) > ' ' ? *at_ : peek_past_space();
  }
  /// Up to `count` bytes from here on, which stay unread.
  std::string_view preview(std::size_t count);

  /// Calls `on_member(key)`, which reads the value.
  template <typename OnMember>
  void object(const OnMember& on_member) {
    expect('{', "an object");
    if (take('}')) return;
    do on_member(key());
    while (take(','));
    expect('}', "',' or '}'");
  }

  /// Calls `on_item()`, which reads the item.
  template <typename OnItem>
  void array(const OnItem& on_item) {
    expect('[', "an array");
    if (take(']')) return;
    do on_item();
    while (take(','));
    expect(']', "',' or ']'");
  }

  std::string_view string();
  /// A name that its writer did not escape. `next_key` is the key that the writer puts after it.
  std::string_view label(std::string_view next_key);
  /// A string's content, or a number or keyword as written. An array or object is skipped and gives "".
  std::string_view scalar();
  std::int64_t integer();
  /// Skips a value. With `loose`, strings in its arrays may hold pairs of unescaped quotes.
  void skip(bool loose = false) { skip_nested(loose, 0); }
  /// Skips a value that the writer may have left out altogether.
  void skip_or_blank();
  void expect_end();

  /// What `read()` reads, as compact and valid JSON.
  template <typename Read>
  std::string echo(const Read& read) {
    const std::size_t from = echo_.size();
    ++echoing_;
    read();
    std::string copy = echo_.substr(from);
    if (--echoing_ == 0) echo_.clear();
    return copy;
  }

  [[noreturn]] void fail(std::string_view problem) const;
  /// One sentence for each kind of repair so far.
  std::vector<std::string> repairs() const;

 private:
  struct Repair {
    std::int64_t count = 0;
    std::string first_position;
  };

  [[gnu::always_inline]] bool take(char c) {
    if (peek() != c) return false;
    ++at_;
    if (echoing_ > 0) echo_ += c;
    return true;
  }
  [[gnu::always_inline]] void expect(char c, std::string_view what) {
    if (!take(c)) fail_expecting(what);
  }
  /// The byte at this distance from here, or -1 past the end.
  int ahead(std::size_t distance) {
    while (distance >= static_cast<std::size_t>(end_ - at_)) {
      if (!fill()) return -1;
    }
    return static_cast<unsigned char>(at_[distance]);
  }

  bool fill();
  char peek_past_space();
  Key key();
  std::string_view plain_string(const char* close);
  std::string_view word();
  std::string_view awkward_word();
  void skip_nested(bool loose, int depth);
  std::string position() const;
  [[noreturn]] void fail_expecting(std::string_view what);
  [[noreturn]] void fail_cut_short() const;

  // In json_repair.cpp.
  std::size_t closing_quote();
  std::size_t past_space(std::size_t distance);
  std::string_view awkward_string();
  std::string_view awkward_label(std::string_view next_key);
  std::string_view unescaped_string(std::size_t close);
  std::string_view accept_decoded(std::size_t close);
  void loose_string();
  std::string_view odd_word(std::size_t length);
  void note_repair(const char* kind);

  Blocks blocks_;
  std::string name_;
  std::string window_;
  const char* at_;
  const char* end_;  ///< Points at eight zeros, which stop every scan.
  bool drained_ = false;
  std::int64_t dropped_ = 0;  ///< Bytes before the window.
  std::int64_t line_ = 1, line_start_ = 0;
  std::string decoded_, key_, echo_;
  int echoing_ = 0;
  std::map<std::string, Repair> repairs_;
};

}  // namespace opbench::trace
