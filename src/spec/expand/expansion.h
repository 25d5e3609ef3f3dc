#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "spec/case/case.h"
#include "spec/expand/config.h"

namespace opbench::spec {

/// Steps through the cases of one config, making each only when it is asked for, since a sweep may have
/// millions.
///
/// The order is that of nested loops, which is PARAM's order with axes outside it:
///
///     for each combination of the axes that `where` keeps
///       for each combination of the --set flags                 CONFIG in the id
///         for each `build` entry, and each value of its ranges  BUILD
///           for each `input` entry, and each of its ranges'     INPUT
///
/// Nothing is listed beforehand. A Product turns a combination's number into values, as an odometer does, and
/// an Entry, which was compiled once, puts them in place of its expressions. A combination that `where` drops
/// takes no number, so a config that is meant for another device leaves the ids on this one as they were.
class Expansion {
 public:
  /// `first_number` is the CONFIG in the first id.
  Expansion(const Config& config, std::uint64_t first_number)
      : config_(config), next_number_(first_number), variables_{.device = config.device} {}

  /// Moves to the next case, at first to the first. False at the end.
  bool advance();
  /// The current case, but for its key. Call it once a step.
  Case take();
  /// The current case as the config's variant number `index` runs it. `baseline` must have its key.
  Case variant_of(const Case& baseline, std::size_t index) const;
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
  bool next_settings();
  void check_case() const;
  /// The value of the document that an expanded one came from.
  const Json* source_of(const Json* value) const;

  const Config& config_;
  std::uint64_t next_number_, next_combination_ = 0, next_swept_ = 0;
  Variables variables_;
  Position build_at_, input_at_;
  Json build_, input_;
  CaseSettings settings_;
  std::vector<CaseSettings> variant_settings_;
};

/// How many cases a config has, variants included, or some number above `limit`. Throws InputError.
std::uint64_t count_cases(const Config& config, std::uint64_t limit);

}  // namespace opbench::spec
