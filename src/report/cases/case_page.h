#pragma once

#include <filesystem>

#include "report/cases/case_table.h"
#include "report/page/page.h"

namespace opbench::report {

/// Saves the page of these cases, with each row's distribution of samples.
void save_case_page(const std::filesystem::path& path, const std::string& title, CaseTable cases);

/// Where and how the cases were measured. A fact in which runs differ lists each value.
Facts facts_of(const std::vector<const results::Header*>& headers);

}  // namespace opbench::report
