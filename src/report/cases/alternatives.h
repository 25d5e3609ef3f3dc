#pragma once

#include <set>
#include <string>
#include <vector>

#include "report/cases/case_table.h"

// A model runs in one dtype, with one variant of each operator, under one choice of settings. A sweep may
// hold several such alternatives, and their sum is the time of nothing.
namespace opbench::report {

/// The axes that choose among whole models, where others list a model's parts, such as the sizes of its
/// linear layers. They are those that --axis gave, and those that most of the counted operators have.
std::set<std::string> model_axes(const std::vector<results::CaseRuns>& cases);

struct Alternative {
  std::string name;  ///< "T=float32 variant=fused". Empty if its file has no other.
  std::vector<std::size_t> rows;
};

/// Each file's alternatives. A row that does not depend on a choice is in all of them, and a baseline stands
/// in for a variant that it lacks.
std::vector<Alternative> alternatives_of(const CaseTable& cases);

}  // namespace opbench::report
