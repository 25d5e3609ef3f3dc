#include "spec/case/key.h"

#include <unordered_map>
#include <vector>

#include "spec/case/case.h"
#include "spec/case/field.h"
#include "spec/case/notation.h"
#include "text/hash.h"
#include "text/strings.h"

namespace opbench::spec {

std::uint64_t content_hash(const std::string& op_name, const Json& config) {
  try {
    const Calls calls = parse_calls(config);
    return text::stable_hash(canonical_text(op_name, calls.build, calls.input));
  } catch (const Fault&) {
    return text::stable_hash(op_name + to_line(config));  // PARAM echoes configs that opbench would refuse.
  }
}

/// An open-addressed set: 16 MB for a million cases, where std::unordered_set takes 40.
struct KeyMaker::Seen {
  std::vector<std::uint64_t> slots = std::vector<std::uint64_t>(64);  ///< 0 is an empty slot.
  std::size_t used = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> repeats;

  std::uint64_t& slot_for(std::uint64_t hash) {
    std::size_t at = hash & (slots.size() - 1);
    while (slots[at] != 0 && slots[at] != hash) at = (at + 1) & (slots.size() - 1);
    return slots[at];
  }

  std::uint64_t occurrence(std::uint64_t hash) {
    if (hash == 0) return repeats[hash]++;
    if (std::exchange(slot_for(hash), hash) != 0) return ++repeats[hash];
    if (++used * 4 > slots.size() * 3) {
      const auto old = std::exchange(slots, std::vector<std::uint64_t>(slots.size() * 2));
      for (const auto kept : old) slot_for(kept) = kept;
    }
    return 0;
  }
};

KeyMaker::KeyMaker() : seen_(std::make_unique<Seen>()) {}
KeyMaker::~KeyMaker() = default;

std::string KeyMaker::next(const std::string& op_name, const Json& config, const CaseSettings& settings) {
  std::uint64_t hash = content_hash(op_name, config);
  if (!settings.empty()) hash = text::stable_hash(text::hexadecimal(hash) + '\n' + describe(settings));
  return text::hexadecimal(hash) + "-" + std::to_string(seen_->occurrence(hash));
}

std::string key_of_variant(const Variant& variant, const std::string& op_name, const CaseSettings& settings) {
  const std::vector parts{variant.baseline_key, variant.name, op_name, describe(settings)};
  return text::hexadecimal(text::stable_hash(text::join(parts, "\n"))) + "-0";
}

}  // namespace opbench::spec
