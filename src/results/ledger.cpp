#include "results/ledger.h"

namespace opbench::results {

std::map<std::string, Attempt> Ledger::Entry::attempts() const {
  auto all = in_row;
  all.insert(after_row.begin(), after_row.end());
  return all;
}

State Ledger::Entry::state_of(const std::string& follow_up, const FollowUpOptions& options) const {
  const Attempt attempt = attempts()[follow_up];
  return attempt.options == options ? attempt.state : State::missing;
}

void Ledger::add(const Row& row) {
  Entry& entry = entries_[identity(row)];
  // A row is also written again to add a check. Its profiles then still hold.
  if (entry.files != row.files) entry.after_row.clear();
  entry.row = rows_added_++;
  entry.timing = is_failure(row.status) ? State::failed : State::done;
  entry.in_row = row.follow_ups;
  entry.files = row.files;
  entry.count = row.subject.count;
  entry.header = row.header;
}

void Ledger::add(const Json& other_line) try {
  LateAttempt late;
  if (other_line.contains("follow_up")) other_line.get_to(late);
  // A profiler's batches may take hours, so each case counts as soon as its kernels are written.
  if (other_line.contains("kernels"))
    late = {other_line.value("profiler", ""), {State::done}, {other_line.value("key", "")}};
  for (const std::string& key : late.keys) {
    if (const auto entry = entries_.find(identity(key, 0)); entry != entries_.end())
      entry->second.after_row[late.follow_up] = late.attempt;
  }
} catch (const Json::exception& error) {
  throw InputError(text::concat("a follow-up's line has a field of the wrong type: ", error.what()));
}

const Ledger::Entry* Ledger::find(const std::string& key, int repeat) const {
  const auto found = entries_.find(identity(key, repeat));
  return found == entries_.end() ? nullptr : &found->second;
}

}  // namespace opbench::results
