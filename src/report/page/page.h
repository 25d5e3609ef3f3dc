#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "os/output.h"
#include "report/tables/table.h"
#include "spec/case/recorded_step.h"

namespace opbench::report {

/// A step that some of a table's cases were extracted from.
struct StepCoverage {
  std::string file;  ///< Empty if all the cases are from one.
  /// Only the cases that have a time in the table count as covered.
  spec::RecordedStep step;
};

using Facts = std::vector<std::pair<std::string, std::string>>;

/// What a page says above its table. The scripts in page/ choose charts by the fields that the table has.
struct Page {
  std::string title;
  Facts facts;                                      ///< Where and how it was measured.
  Facts totals;                                     ///< The headline figures.
  std::vector<std::vector<std::string>> standings;  ///< Of variants: a small table, its headings first.
  std::vector<std::string> notes;
  std::optional<double> threshold;  ///< Makes it the page of a comparison.
  std::vector<StepCoverage> steps;
  Json history;  ///< Makes it the page of a trend. page/history.js reads it.
};

/// One HTML document that needs nothing else.
std::string to_html(const Page& page, const Table& table);

/// Throws InputError.
os::Output open_page(const std::filesystem::path& path);
void save_page(const std::filesystem::path& path, const Page& page, const Table& table);

}  // namespace opbench::report
