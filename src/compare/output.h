#pragma once

#include <iosfwd>
#include <optional>
#include <string>

#include "compare/comparison.h"
#include "os/output.h"
#include "report/tables/query.h"

namespace opbench::compare {

struct OutputOptions {
  report::Query query;
  report::Format format = report::Format::table;
  std::string html;
  std::string file;  ///< For every row: CSV or Markdown if its name says so, and else JSON.
  bool force = false;
};

/// Where a comparison goes: the terminal, a file of rows and a page. docs/comparing.md lists the fields.
class Outputs {
 public:
  /// Claims the files and checks the query, so that a slip costs no measuring. `expected` has a row for each
  /// case, whose axes are fields too. Throws InputError.
  Outputs(OutputOptions options, const ComparisonReport& expected);

  /// Puts the rows so far in the file, where they outlast a kill. Throws os::WriteError.
  void keep(const ComparisonReport& found);
  /// Prints the table even if a file cannot be written, and then throws os::WriteError.
  void finish(std::ostream& out, const ComparisonReport& found);

 private:
  OutputOptions options_;
  std::optional<os::Output> file_, page_;
};

}  // namespace opbench::compare
