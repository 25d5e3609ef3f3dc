#pragma once

#include <string>
#include <utility>
#include <vector>

#include "report/tables/table.h"

// Short names for the cases of a table that has the fields `op_name` and `arguments`.
//
// "L=512 CAUSAL=true" says in a few characters what a list of tensors says in a hundred. But axes may name a
// case only if no other case of its operator has the same values, as two inputs of one config entry do. So
// the cases of an operator that have the same axes are named by them all or not at all.
namespace opbench::report {

using Axes = std::vector<std::pair<std::string, Cell>>;

/// For each row, its axes if they name its case, and else none.
std::vector<Axes> naming_axes(const Table& table);
/// "M=128 T=float32".
std::string axes_text(const Axes& axes);

/// Each row's arguments without "requires_grad=false", unless two cases would then read alike.
std::vector<std::string> brief_arguments(const Table& table);

struct CaseLabels {
  Axes shared;    ///< What every case has, and so no label repeats.
  Table columns;  ///< One for each axis if all cases have the same axes, and else one of text.
};

/// What stands in place of the column `arguments` on a terminal.
CaseLabels case_labels(const Table& table);

}  // namespace opbench::report
