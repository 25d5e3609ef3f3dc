#include "results/merge.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <map>
#include <set>
#include <span>

#include "results/coverage.h"
#include "results/ledger.h"
#include "results/reader.h"
#include "text/plural.h"

namespace opbench::results {
namespace {

std::string first_few(const std::vector<std::string>& items) {
  constexpr std::size_t shown = 10;
  const auto listed = text::join(std::span(items).first(std::min(shown, items.size())), ", ");
  return items.size() > shown ? fmt::format("{} and {} more", listed, items.size() - shown) : listed;
}

/// Equal for the runs of a file that were given the same shard of one sweep. Only shards record a hash.
std::vector<std::string> sweep_in(const std::string& file, const Header& header) {
  return {file, header.options.shard,
          header.options.sweep_hash.value_or(std::to_string(header.options.cases))};
}

class Merger {
 public:
  void survey(const std::filesystem::path& file) {
    const auto first_row = first_rows_.emplace_back(ledger_.rows_added());
    const auto note_row = [&](const Row& row) {
      if (const auto* earlier = ledger_.find(row.subject.key, row.repeat);
          earlier && earlier->row < first_row)
        repeated_.push_back(full_id(row.subject));
      ledger_.add(row);
      coverage_.count(row);
      if (const auto* entry = ledger_.find(row.subject.key, row.repeat); !entry->after_row.empty())
        inherited_[entry->row] = entry->after_row;
    };
    scan(file, {.header = [&](const auto& header) { note(header, file); },
                .row = note_row,
                .other = [&](const Json& line) { ledger_.add(line); }});
  }

  void copy(const std::vector<std::filesystem::path>& inputs, Writer& output) {
    if (!first_) throw InputError("the files are empty, so there is nothing to merge");
    for (std::size_t file = 0; file < inputs.size(); ++file) {
      const auto copy_row = [&, place = first_rows_[file]](const Row& row) mutable {
        // A file that is still being written may have grown since the survey.
        const auto* entry = ledger_.find(row.subject.key, row.repeat);
        if (const auto here = place++; entry == nullptr || entry->row != here) return;
        output.write(line_of(row));
        if (const auto inherited = inherited_.find(entry->row); inherited != inherited_.end()) {
          for (const auto& [name, attempt] : inherited->second) {
            const LateAttempt late{name, attempt, {row.subject.key}};
            output.write(late);
          }
        }
        count(row, *entry, inputs[file]);
      };
      scan(inputs[file], {.header = [&](const auto& header) { output.write(line_of(*header)); },
                          .row = copy_row,
                          .other = [&](const Json& line) { output.write(line); }});
    }
    output.commit();
    spdlog::info("wrote {} from {} to {}", text::counted(rows_, "row"), text::counted(inputs.size(), "file"),
                 output.path().string());
  }

  bool conclude(const spec::Cursor& expected) {
    for (const auto& difference : differing_) spdlog::warn("the runs differ in {}", difference);
    if (!repeated_.empty())
      spdlog::warn("{} repeated, and the last file's row is kept: {}", repeated_.size(),
                   first_few(repeated_));
    const auto missing = expected ? lacking(expected) : coverage_.gaps();
    if (!expected && missing.empty()) warn_of_doubts();
    if (!missing.empty()) spdlog::error("missing: {}", first_few(missing));
    if (!unfinished_.empty()) spdlog::error("timed, but still missing: {}", first_few(unfinished_));
    if (failures_ > 0) spdlog::error("{} of the rows are failures or mismatches", failures_);
    return missing.empty() && unfinished_.empty() && failures_ == 0;
  }

 private:
  void note(const std::shared_ptr<const Header>& header, const std::string& file) {
    if (!first_) first_ = header;
    for (auto& difference : differences(*first_, *header)) differing_.insert(std::move(difference));
    coverage_.begin(*header, file);
    last_asked_[sweep_in(file, *header)] = header;
  }

  void count(const Row& row, const Ledger::Entry& entry, const std::string& file) {
    ++rows_;
    const auto attempts = entry.attempts();
    bool any_failed = entry.timing == State::failed;
    for (const auto& [name, attempt] : attempts) {
      any_failed |= attempt.state == State::failed;
      if (const auto& first = options_.emplace(name, attempt.options).first->second; first != attempt.options)
        differing_.insert(fmt::format("{}: {} and {}", name, to_line(first), to_line(attempt.options)));
    }
    failures_ += any_failed;
    if (row.repeat > 0 || entry.timing == State::failed) return;
    std::set<std::string> asked;
    for (const auto& [name, options] : row.header->options.follow_ups) asked.insert(name);
    // A resume may have asked for more, and been cut short before it came to this row.
    if (const auto last = last_asked_.find(sweep_in(file, *row.header)); last != last_asked_.end())
      for (const auto& [name, options] : last->second->options.follow_ups) asked.insert(name);
    for (const std::string& name : asked)
      if (!attempts.contains(name)) unfinished_.push_back(name + " of " + full_id(row.subject));
  }

  std::vector<std::string> lacking(const spec::Cursor& expected) const {
    std::vector<std::string> missing;
    const int repeats = coverage_.repeats();
    while (const auto c = expected()) {
      int found = 0;
      while (found < repeats && ledger_.find(c->key, found) != nullptr) ++found;
      if (found < repeats)
        missing.push_back(full_id(*c) + (found > 0 ? fmt::format(" (repeat {})", found) : ""));
    }
    return missing;
  }

  void warn_of_doubts() const {
    if (const auto files = coverage_.unfinished(); !files.empty()) {
      spdlog::warn("unfinished: {}. Give the config with -c to learn if the other files hold the rest",
                   text::join(files, ", "));
    }
    if (coverage_.mixes_sweeps()) {
      spdlog::warn(
          "the shards were cut from different sets of cases, so some may be missing. Give the config with -c "
          "to learn which");
    }
  }

  Ledger ledger_;
  Coverage coverage_;
  std::shared_ptr<const Header> first_;
  std::vector<std::uint64_t> first_rows_;           ///< Each file's, as the ledger counts them.
  std::map<std::string, FollowUpOptions> options_;  ///< The first seen of each follow-up.
  /// What a row took over from the one that it replaced. Those lines count only after a row of their case.
  std::map<std::uint64_t, std::map<std::string, Attempt>> inherited_;
  std::map<std::vector<std::string>, std::shared_ptr<const Header>> last_asked_;  ///< By `sweep_in`.
  std::set<std::string> differing_;
  std::vector<std::string> repeated_, unfinished_;
  std::uint64_t rows_ = 0, failures_ = 0;
};

}  // namespace

bool merge(const std::vector<std::filesystem::path>& inputs, const spec::Cursor& expected, Writer& output) {
  Merger merger;
  for (const auto& input : inputs) merger.survey(input);
  merger.copy(inputs, output);
  return merger.conclude(expected);
}

std::string device_of(const std::vector<std::filesystem::path>& inputs) {
  std::string device;
  for (auto file = inputs.begin(); device.empty() && file != inputs.end(); ++file)
    scan(*file,
         {.header = [&](const auto& header) { device = header->options.setup.device; }, .quiet = true});
  return device.empty() ? "cpu" : device;
}

}  // namespace opbench::results
