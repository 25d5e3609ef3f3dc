#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "report/tables/query.h"
#include "trace/read/load.h"

// Reads traces and prints their tables: `trace info`, `trace summary` and `trace compare`.
namespace opbench::trace {

struct TableRequest {
  std::string path, other_path;
  std::string by = "op";  ///< One of `table_names`.
  bool all = false, shapes = false;
  report::Query order;
  LoadOptions load;
  report::Format format = report::Format::table;
};

std::vector<std::string> table_names();

void write_info(std::ostream& out, const TableRequest& request);
void write_summary(std::ostream& out, const TableRequest& request);
/// Sets the trace at `other_path` beside that at `path`.
void write_side_by_side(std::ostream& out, const TableRequest& request);

}  // namespace opbench::trace
