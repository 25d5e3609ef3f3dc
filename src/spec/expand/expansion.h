#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "spec/case/case.h"
#include "spec/expand/config.h"

namespace opbench::spec {

/// Steps through the cases of one config: axes, then builds, then inputs.
class Expansion {
 public:
  /// `first_number` is the CONFIG in the first id.
  Expansion(const Config& config, std::uint64_t first_number) : config_(config), next_number_(first_number) {}

  /// Moves to the next case, at first to the first. False at the end.
  bool advance();
  /// The current case, but for its key. Call it once a step.
  Case take();
  std::uint64_t next_number() const { return next_number_; }

  /// Reads every case of a config. Throws InputError.
  static void check(const Config& config);

 private:
  struct Position {
    std::size_t entry = 0;
    std::uint64_t combination = 0;
    /// False where it starts over.
    bool advance(const std::vector<Entry>& entries);
    std::string id(Iterator iterator) const;
  };

  bool next_axes();
  void check_case() const;
  /// The value of the document that an expanded one came from.
  const Json* source_of(const Json* value) const;

  const Config& config_;
  std::uint64_t next_number_, next_combination_ = 0;
  Variables axes_;
  Position build_at_, input_at_;
  Json build_, input_;
};

/// How many cases a config has, or some number above `limit`. Throws InputError.
std::uint64_t count_cases(const Config& config, std::uint64_t limit);

}  // namespace opbench::spec
