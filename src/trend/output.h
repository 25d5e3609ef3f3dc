#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "protocol/settings.h"
#include "report/tables/query.h"

namespace opbench::trend {

/// What `opbench trend` is asked for.
struct TrendOptions {
  std::vector<std::string> files;
  protocol::Clock metric = protocol::Clock::automatic;
  double threshold = 0.02;
  report::Query query;  ///< Its filters choose among the cases, and the rest of it among the changes.
  report::Format format = report::Format::table;
  std::string html;
};

/// Prints the lasting changes, and saves the page if one is asked for. Says whether the latest change of some
/// case is a slowdown. Throws InputError.
bool show_changes(std::ostream& out, const TrendOptions& options);

}  // namespace opbench::trend
