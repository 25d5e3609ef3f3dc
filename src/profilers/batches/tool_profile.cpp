#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <ostream>

#include "os/interrupt.h"
#include "profilers/after_timing.h"
#include "profilers/batches/runner.h"
#include "profilers/kernels/kernel_table.h"
#include "report/tables/query.h"

namespace opbench::profilers {
namespace {

class ToolProfile : public AfterTiming {
 public:
  ToolProfile(Tool tool, ToolOptions options, BatchOptions batch, std::ostream& out)
      : AfterTiming(tool.name),
        tool_(std::move(tool)),
        options_(std::move(options)),
        batch_(std::move(batch)),
        out_(out) {}

  bool has_lost(const spec::Case&) const override { return false; }

 private:
  void get_ready(client::Worker& worker) override {
    runner_.emplace(tool_, options_, batch_, run_options(), worker);
  }

  void run(client::Worker&, const std::vector<spec::Case>& cases) override {
    const std::size_t size = batch_.size.value_or(tool_.batch_size);
    for (std::size_t first = 0; first < cases.size(); first += size) {
      os::check_interrupt();
      const auto batch = std::span(cases).subspan(first, std::min(size, cases.size() - first));
      spdlog::info("{}: cases {} to {} of {}", tool_.name, first + 1, first + batch.size(), cases.size());
      const auto folder = new_folder();
      const BatchOutcome outcome = runner_->run(batch, folder);
      const auto unseen = record(batch, folder, outcome);
      if (outcome.error.empty()) continue;
      const auto message = fmt::format("--{}: {}. Timings are kept", tool_.name, outcome.error);
      if (outcome.hopeless) {
        leave(std::span(cases).subspan(first),
              message + ", and --resume takes up the cases that were not profiled");
        break;
      }
      fail(unseen.empty() ? batch : unseen, message);
    }
    if (summary_.rows.empty()) return;
    if (!tool_.reading_advice.empty()) spdlog::info("{}: {}", tool_.name, tool_.reading_advice);
    report::hide_empty_columns(summary_);
    report::write(out_, summary_, report::Format::table);
    out_ << '\n' << std::flush;
    spdlog::info("for all that {} found: opbench report --kernels {}", tool_.name,
                 text::shell_quote(file().path().string()));
  }

  /// No report of an earlier run is ever replaced.
  std::filesystem::path new_folder() {
    const auto next = [&] { return file().sibling("_" + tool_.name) / fmt::format("batch_{}", folders_++); };
    auto folder = next();
    while (exists(folder)) folder = next();
    return folder;
  }

  /// Gives the cases of which nothing was written.
  std::vector<spec::Case> record(std::span<const spec::Case> batch, const std::filesystem::path& folder,
                                 const BatchOutcome& outcome) {
    std::string prefix = tool_.name;
    std::ranges::replace(prefix, '-', '_');
    Json launch{{prefix + "_file", outcome.report.empty() ? Json() : Json(outcome.report.string())},
                {prefix + "_cmd_str", text::shell_command(outcome.command)},
                {"command", outcome.command},
                {"folder", folder.string()},
                {"start_run_id", sweep::full_id(batch.front())},
                {"end_run_id", sweep::full_id(batch.back())}};
    if (!outcome.error.empty()) launch["error"] = outcome.error;
    file().write(launch);
    std::vector<spec::Case> unseen;
    for (const auto& c : batch) {
      bool written = false;
      for (const auto pass : protocol::all_passes) {
        const auto found = outcome.profiles.find(range_name(c, pass));
        // In a batch that went well, a case with no profile launched nothing. After an error, a profile with
        // no kernels says nothing, and a retry should take it up.
        const bool seen = found != outcome.profiles.end();
        if (outcome.error.empty() ? !seen && pass == protocol::Pass::backward
                                  : !seen || found->second.kernels.empty())
          continue;
        const CaseProfile profile{tool_.name, c.key,          sweep::full_id(c),
                                  pass,       outcome.report, seen ? found->second : RangeProfile()};
        file().write(line_of(profile));
        written = true;
        constexpr std::size_t most_rows = 500, kernels_a_case = 5;
        if (summary_.rows.size() < most_rows) add_rows(summary_, c, profile, "", kernels_a_case);
      }
      if (!written) unseen.push_back(c);
    }
    return unseen;
  }

  Tool tool_;
  ToolOptions options_;
  BatchOptions batch_;
  std::ostream& out_;
  std::optional<Runner> runner_;
  report::Table summary_;
  int folders_ = 0;
};

}  // namespace

std::unique_ptr<sweep::FollowUp> profile_under(Tool tool, const ToolOptions& options,
                                               const BatchOptions& batch, std::ostream& out) {
  return std::make_unique<ToolProfile>(std::move(tool), options, batch, out);
}

}  // namespace opbench::profilers
