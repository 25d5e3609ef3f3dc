#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "os/output.h"
#include "report/recorded_steps.h"
#include "report/table.h"

namespace opbench::report {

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
