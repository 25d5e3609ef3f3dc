#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "protocol/warning.h"
#include "report/tables/table.h"

// How a table shows its rows' warnings: by topic in a column, and explained once below it.
namespace opbench::report {

/// "drift, throttled".
Cell headings_of(const std::vector<protocol::Warning>& warnings);
/// The whole texts, a line each.
Cell texts_of(const std::vector<protocol::Warning>& warnings);

class WarningNotes {
 public:
  /// An `owner` counts once, however often it is added.
  void add(const void* owner, const std::string& name, const std::vector<protocol::Warning>& warnings);
  /// A line for each topic, the gravest first: its severity, the first owner's name and words, and how many
  /// more have it.
  std::vector<std::string> lines() const;

 private:
  struct Note {
    protocol::Severity severity{};
    std::string example;
    std::set<const void*> owners;
  };
  std::map<std::string, Note> by_topic_;
};

}  // namespace opbench::report
