#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compare/comparison.h"

// What the rows of several variants say together. A *line* is the rows of one pass of one case, one for each
// variant.
namespace opbench::compare {

/// Gives a line's rows one time of the baseline and its count of work, and names their winner. That is the
/// implementation that is shown to be faster than every other that ran and was not found wrong. Where rows
/// were to be `checked`, one that was not yet leaves the line without a winner.
void rank(std::span<Comparison> line, double threshold, bool checked);

std::vector<std::span<const Comparison>> lines_of(const std::vector<Comparison>& rows);

/// In the order they first come.
std::vector<std::string> variant_names(const std::vector<Comparison>& rows);

/// One figure for each variant, such as the geometric mean of its forward speedups.
struct Standing {
  std::string name;
  protocol::Pass pass = protocol::Pass::forward;
  /// "1.82×", "50% (3 of 6)". The baseline's comes first, and then one for each of `variant_names`. Empty
  /// where there is none.
  std::vector<std::string> figures;

  std::string title() const { return pass == protocol::Pass::forward ? name : name + ", backward"; }
};

/// For each pass, the geometric mean by each clock and the share of wins. Then fast_p, of the forward pass.
std::vector<Standing> standings_of(const ComparisonReport& found);

/// "1.82×", with three digits.
std::string times_text(double speedup);

}  // namespace opbench::compare
