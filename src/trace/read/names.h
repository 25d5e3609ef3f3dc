#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

namespace opbench::trace {

using NameId = std::uint32_t;

/// Holds each distinct text once. The empty text is number 0.
class Names {
 public:
  Names() { add(""); }
  Names(Names&&) = default;
  Names& operator=(Names&&) = default;

  NameId add(std::string_view text) {
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    return ids_[texts_.emplace_back(text)] = static_cast<NameId>(ids_.size());
  }
  const std::string& operator[](NameId id) const { return texts_[id]; }
  std::size_t size() const { return texts_.size(); }

 private:
  std::deque<std::string> texts_;  ///< Never moves its items, which the keys below point into.
  std::unordered_map<std::string_view, NameId> ids_;
};

}  // namespace opbench::trace
