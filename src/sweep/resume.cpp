#include "sweep/resume.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <map>
#include <set>

#include "results/ledger.h"
#include "results/reader.h"
#include "sweep/case_files.h"
#include "text/plural.h"

namespace opbench::sweep {
namespace {

using results::State;

/// A result file that a run is about to add to.
class EarlierRuns {
 public:
  EarlierRuns(const std::filesystem::path& file, const Destination& destination,
              const results::Header& header)
      : file_(file), destination_(destination), header_(header) {
    results::scan(file, {.row = [&](const results::Row& row) { note(row); },
                         .other = [&](const Json& line) { ledger_.add(line); }});
    if (differing_.empty()) return;
    const auto message = fmt::format("{} and this run differ in {}", file_, text::join(differing_, "; "));
    if (destination.resume)
      throw InputError("cannot resume: " + message + ". Run as before, or use a new file");
    spdlog::warn("{}. A new row replaces an older one of the same case", message);
  }

  Resumed take_over(const Chosen& chosen, const FollowUps& follow_ups) {
    for (const auto next = chosen.cases(); const auto c = destination_.resume ? next() : std::nullopt;) {
      for (int repeat = 0; repeat < header_.options.repeat; ++repeat) {
        const auto* entry = ledger_.find(c->key, repeat);
        if (entry == nullptr || is_due(entry->timing) || is_outdated(*entry, *c)) continue;
        resumed_.timed.insert(results::identity(c->key, repeat));
        resumed_.failed_timings += entry->timing == State::failed;
        reweighted_ += entry->count != c->count;
        if (repeat == 0 && entry->timing == State::done) find_needs(*c, *entry, follow_ups);
      }
    }
    if (!follow_ups.empty()) hand_out_rows(follow_ups);
    log();
    return std::move(resumed_);
  }

 private:
  void note(const results::Row& row) {
    if (destination_.resume && !row.header->format_version)
      throw InputError(file_ +
                       " was written by PARAM, whose times are not taken as opbench's are. Use a new file");
    // A run that wrote no row, as one that was stopped at once for a wrong flag, binds nothing.
    if (std::exchange(compared_, row.header) != row.header)
      for (auto& difference : results::differences(*row.header, header_))
        differing_.insert(std::move(difference));
    environment_unknown_ |= !row.header->options.environment;
    repeats_ = std::max(repeats_, row.repeat + 1);
    if (destination_.resume) ledger_.add(row);
  }

  bool is_due(State state) const {
    return state == State::missing || (state == State::failed && destination_.retry_failed);
  }

  bool is_outdated(const results::Ledger::Entry& entry, const spec::Case& c) {
    if (entry.files.empty()) return false;
    const auto names = results::changed_files(entry.files, hashes_.of(c));
    changed_files_.insert(names.begin(), names.end());
    outdated_ += !names.empty();
    return !names.empty();
  }

  void find_needs(const spec::Case& c, const results::Ledger::Entry& entry, const FollowUps& follow_ups) {
    auto standing = entry.attempts();
    for (const auto& follow_up : follow_ups) {
      const State state = entry.state_of(follow_up->name, follow_up->options);
      if (!is_due(state) && !(state == State::done && follow_up->has_lost(c))) continue;
      if (places_.try_emplace(entry.row, resumed_.unfinished.size()).second)
        resumed_.unfinished.push_back({.row = {.subject = c}});
      resumed_.unfinished.back().needs.push_back(follow_up.get());
      standing.erase(follow_up->name);
    }
    // Leaving out a flag does not undo what failed under it.
    for (const auto& [name, attempt] : standing)
      if (attempt.state == State::failed) ++failures_[name];
  }

  /// The ledger holds no samples, so that a long sweep resumes in little memory.
  void hand_out_rows(const FollowUps& follow_ups) {
    const auto hand_out = [&, place = std::uint64_t{0}](results::Row row) mutable {
      const auto here = place++;
      if (!resumed_.timed.contains(identity(row)) || ledger_.find(row.subject.key, row.repeat)->row != here)
        return;
      Unfinished* unfinished = places_.contains(here) ? &resumed_.unfinished[places_[here]] : nullptr;
      for (const auto& follow_up : follow_ups) {
        if (unfinished == nullptr || std::ranges::count(unfinished->needs, follow_up.get()) == 0)
          follow_up->kept(row);
      }
      if (unfinished == nullptr) return;
      // Only the config's own case knows where its files are.
      unfinished->row.subject.count = row.subject.count;
      row.subject = std::move(unfinished->row.subject);
      unfinished->row = std::move(row);
    };
    if (!resumed_.timed.empty()) results::scan(file_, {.row = hand_out, .quiet = true});
  }

  void log() {
    if (const auto& now = header_.options.environment; environment_unknown_ && now && !now->empty())
      spdlog::warn("{} does not record its environment. Make sure that it had this run's: {}", file_,
                   to_line(*now));
    if (!resumed_.unfinished.empty())
      spdlog::info("keeping the timing of {}, and running only what is missing",
                   text::counted(resumed_.unfinished.size(), "case"));
    if (outdated_ > 0)
      spdlog::info("{} out of date, since these files have changed: {}",
                   text::counted(outdated_, "row is", "rows are"), text::join(changed_files_, ", "));
    if ((!destination_.resume || outdated_ > 0) && repeats_ > header_.options.repeat)
      spdlog::warn(
          "{} has {} repeats, and this run replaces only {}. Reports will mix it with the older ones", file_,
          repeats_, header_.options.repeat);
    if (reweighted_ > 0)
      spdlog::warn("{} run with, not the config's. Reports weigh by the older count",
                   text::counted(reweighted_, "row keeps the count that it was",
                                 "rows keep the count that they were"));
    for (const auto& [name, count] : failures_) {
      resumed_.failed_follow_ups += count;
      spdlog::error("{}: {} of the resumed file failed{}. Its flag with --retry-failed runs them again", name,
                    text::counted(count, "case"), name == "check" ? " or mismatched" : "");
    }
  }

  std::string file_;
  const Destination& destination_;
  const results::Header& header_;
  results::Ledger ledger_;
  std::shared_ptr<const results::Header> compared_;
  FileHashes hashes_;
  std::set<std::string> differing_, changed_files_;
  std::map<std::uint64_t, std::size_t> places_;  ///< From a row of the file to its place in `unfinished`.
  std::map<std::string, std::uint64_t> failures_;
  bool environment_unknown_ = false;
  int repeats_ = 0;
  std::uint64_t outdated_ = 0, reweighted_ = 0;
  Resumed resumed_;
};

}  // namespace

bool predates_new_values(const std::filesystem::path& file) try {
  bool found = false;
  const auto note = [&](const results::Row& row) { found |= row.header->predates("same_values"); };
  if (is_regular_file(file)) results::scan(file, {.row = note, .quiet = true});
  if (found)
    spdlog::info("{} was begun when every call got the same values, so it goes on with --same-values",
                 file.string());
  return found;
} catch (const InputError&) {
  return false;  // The run that resumes it says what is wrong with it.
}

Options as_begun(Options options) {
  if (options.destination.resume && options.settings.new_values())
    options.settings.same_values = predates_new_values(options.destination.file);
  return options;
}

Resumed resume(const std::filesystem::path& file, const Destination& destination,
               const results::Header& header, const Chosen& chosen, const FollowUps& follow_ups) {
  if (destination.existing() != os::Existing::keep || !is_regular_file(file)) return {};
  return EarlierRuns(file, destination, header).take_over(chosen, follow_ups);
}

}  // namespace opbench::sweep
