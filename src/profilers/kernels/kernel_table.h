#pragma once

#include <string>
#include <vector>

#include "profilers/range_profile.h"
#include "protocol/settings.h"
#include "report/tables/table.h"
#include "spec/case/case.h"

namespace opbench::profilers {

/// A profile as a result file holds it.
struct CaseProfile {
  std::string profiler, key, full_id;
  protocol::Pass pass = protocol::Pass::forward;
  std::string report;
  RangeProfile profile;
};
Json line_of(const CaseProfile& found);

/// A row for the whole call, where the tool saw it, and one for each of its longest kernels.
void add_rows(report::Table& table, const spec::Case& c, const CaseProfile& found, const std::string& file,
              std::size_t most_kernels);

/// What profilers found for the cases of these result files. Throws InputError if there is nothing.
report::Table kernel_table(const std::vector<std::string>& files);

}  // namespace opbench::profilers
