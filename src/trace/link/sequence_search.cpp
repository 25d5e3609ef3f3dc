#include "trace/link/sequence_search.h"

namespace opbench::trace {

// Knuth, Morris and Pratt's search, which stays linear although steps and layers repeat themselves.
std::vector<std::size_t> exact_places(const std::vector<NameId>& wanted, const std::vector<NameId>& all) {
  std::vector<std::size_t> border(wanted.size()), places;
  const auto extend = [&](std::size_t length, NameId next) {
    while (length > 0 && (length == wanted.size() || wanted[length] != next)) length = border[length - 1];
    return length + (wanted[length] == next ? 1 : 0);
  };
  for (std::size_t i = 1; i < wanted.size(); ++i) border[i] = extend(border[i - 1], wanted[i]);
  for (std::size_t i = 0, length = 0; i < all.size(); ++i) {
    length = extend(length, all[i]);
    if (length == wanted.size()) places.push_back(i + 1 - length);
  }
  return places;
}

std::vector<std::vector<std::size_t>> loose_places(const std::vector<NameId>& wanted,
                                                   const std::vector<NameId>& all) {
  // Few operators throw, and with more room a short sequence would fit by chance.
  constexpr std::size_t always_allowed = 2, names_for_one_more = 100;
  const std::size_t longest = wanted.size() + always_allowed + wanted.size() / names_for_one_more;
  std::vector<std::vector<std::size_t>> copies;
  for (std::size_t start = 0; start + wanted.size() <= all.size(); ++start) {
    if (all[start] != wanted[0]) continue;
    std::vector<std::size_t> places;
    for (std::size_t i = start; i < all.size() && places.size() < wanted.size(); ++i) {
      if (i - start + wanted.size() - places.size() > longest) break;
      if (all[i] == wanted[places.size()]) places.push_back(i);
    }
    if (places.size() < wanted.size()) continue;
    start = places.back();
    copies.push_back(std::move(places));
  }
  return copies;
}

}  // namespace opbench::trace
