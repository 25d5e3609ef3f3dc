#include "numerics/follow_ups.h"

#include <spdlog/spdlog.h>

#include <map>

#include "numerics/check.h"
#include "numerics/dump.h"
#include "report/cell_text.h"

namespace opbench::numerics {
namespace {

class TensorPass : public sweep::FollowUp {
 public:
  explicit TensorPass(TensorPassOptions options) : options_(std::move(options)) {}

  void check(const sweep::Options& plan, client::Worker& /*worker*/) override {
    settings_ = plan.settings;
    if (settings_.warmup == 0 && settings_.iteration == 0) {
      throw InputError("-w 0 -i 0 runs no case, so there is nothing for --check or --dump");
    }
    if (options_.check && unchecked_kept_ > 0) {
      spdlog::warn("{} rows of the resumed file were timed without --check, and stay unchecked",
                   unchecked_kept_);
    }
    if (options_.dump.empty()) return;
    if (kept_ > 0 && !std::filesystem::exists(options_.dump))
      spdlog::warn("{} rows of the resumed file are not run again, so the dump will lack them", kept_);
    open(plan.destination);
  }

  void kept(const results::Row& row) override {
    if (row.repeat != 0 || row.status != results::Status::ok) return;
    ++kept_;
    if (row.extra.contains("check")) {
      verdicts_[row.subject.key] = row.extra["check"].get<Check>().verdict;
    } else {
      ++unchecked_kept_;
    }
  }

  void after_case(client::Worker& worker, results::Row& row) override {
    if (row.status != results::Status::ok) return;
    const Evaluated actual =
        evaluate(worker, {.subject = row.subject, .settings = settings_, .with_inputs = dump_ != nullptr});
    if (options_.check) {
      const Check check = check_against_float64({worker, row.subject, settings_}, actual, options_.tolerance);
      row.extra["check"] = check;
      verdicts_[row.subject.key] = check.verdict;
      if (check.reason) {
        spdlog::log(check.verdict == CheckOutcome::mismatch ? spdlog::level::err : spdlog::level::warn,
                    "{}: {}: {}", report::readable(sweep::full_id(row.subject), {}), name_of(check.verdict),
                    *check.reason);
      }
    }
    if (dump_) dump_->add(row.subject, actual);
    ++evaluated_;
  }

  void finish(client::Worker& /*worker*/) override {
    if (dump_) spdlog::info("dumped {} cases to {}", evaluated_, options_.dump.string());
    dump_.reset();
    if (!options_.check) return;
    spdlog::info("check: {} passed, {} mismatched, {} not checked", count(CheckOutcome::passed),
                 count(CheckOutcome::mismatch), count(CheckOutcome::not_checked));
  }

  bool failed() const override { return count(CheckOutcome::mismatch) > 0; }

 private:
  void open(const sweep::Destination& destination) {
    namespace fs = std::filesystem;
    const fs::path& path = options_.dump;
    if (!destination.file.empty() && fs::weakly_canonical(path) == fs::weakly_canonical(destination.file)) {
      throw InputError("--dump names the result file; give it a file of its own");
    }
    const bool keep = destination.resume || destination.append;
    dump_ = open_dump(path, keep);
    if (!keep && !destination.force && fs::exists(path)) {
      throw InputError(path.string() + " exists. Choose another name, or replace it with --force");
    }
  }

  std::ptrdiff_t count(CheckOutcome verdict) const {
    return std::ranges::count_if(verdicts_, [&](const auto& entry) { return entry.second == verdict; });
  }

  TensorPassOptions options_;
  protocol::Settings settings_;
  std::unique_ptr<Dump> dump_;
  std::map<std::string, CheckOutcome> verdicts_;  ///< By key, since a file's last row for a case counts.
  std::int64_t evaluated_ = 0, kept_ = 0, unchecked_kept_ = 0;
};

}  // namespace

std::unique_ptr<sweep::FollowUp> tensor_pass(TensorPassOptions options) {
  return std::make_unique<TensorPass>(std::move(options));
}

}  // namespace opbench::numerics
