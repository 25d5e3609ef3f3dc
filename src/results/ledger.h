#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>

#include "results/records.h"

namespace opbench::results {

/// The one record of what each case still needs, rebuilt from the lines of result files.
///
/// A case's timing and each of its follow-ups is done, failed or missing. What was cut short by a kill, an
/// interrupt or a full disk left no line, so it is missing, and a resume runs it. What failed has a line
/// that says so, and stays failed until it is retried. An exit status that counts the failures here is thus
/// the same however often the sweep was restarted.
class Ledger {
 public:
  /// Of the last row of a case and repeat.
  struct Entry {
    std::uint64_t row = 0;  ///< Its place among all rows added, from 0.
    State timing = State::missing;
    std::map<std::string, Attempt> in_row, after_row;
    Files files;
    std::optional<std::int64_t> count;
    std::shared_ptr<const Header> header;

    /// Each follow-up that was tried, by name.
    std::map<std::string, Attempt> attempts() const;
    /// One that was tried under other options counts as missing.
    State state_of(const std::string& follow_up, const FollowUpOptions& options) const;
  };

  // Lines are added in the order of their files.
  void add(const Row& row);
  void add(const Json& other_line);

  /// Null if the timing is missing.
  const Entry* find(const std::string& key, int repeat) const;
  std::uint64_t rows_added() const { return rows_added_; }

 private:
  std::unordered_map<std::string, Entry> entries_;
  std::uint64_t rows_added_ = 0;
};

}  // namespace opbench::results
