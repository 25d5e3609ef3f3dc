#include "numerics/follow_ups.h"

#include <spdlog/spdlog.h>

#include <map>

#include "numerics/dumps/dump.h"
#include "report/tables/cell_text.h"
#include "results/reader.h"
#include "text/plural.h"

namespace opbench::numerics {
namespace {

protocol::Settings settings_to_evaluate(const sweep::Options& run) {
  if (run.settings.warmup == 0 && run.settings.iteration == 0)
    throw InputError("-w 0 -i 0 runs no case, so there is nothing for --check or --dump");
  return run.settings;
}

/// Whether a run in this result file was asked for a dump.
bool asked_for_dump(const std::filesystem::path& file) {
  bool found = false;
  const auto note = [&](const auto& header) { found |= header->options.follow_ups.contains("dump"); };
  if (is_regular_file(file)) results::scan(file, {.header = note, .quiet = true});
  return found;
}

class Dumping : public sweep::FollowUp {
 public:
  explicit Dumping(std::filesystem::path path) : FollowUp("dump"), path_(std::move(path)) {}

  /// Spares the case another run, and makes the dump show the very values that were checked.
  void offer(const spec::Case& c, const Evaluated& evaluated) { offered_.emplace(c.key, evaluated); }

  void prepare(const sweep::Options& run, client::Worker& /*worker*/) override {
    settings_ = settings_to_evaluate(run);
    dump_ = open_dump(path_, run.destination.existing());
    forced_ = run.destination.force;
    if (const auto file = run.destination.chosen_file();
        run.destination.existing() == os::Existing::keep && asked_for_dump(file))
      resumed_results_ = name_in_dump(file);
  }

  /// A run that adds to a dump may replace the cases that it dumped before, and not those of another run.
  void admit(const spec::Case& c) const override {
    if (forced_ || !dump_->holds(c.key)) return;
    const std::string owner = dump_->results_of(c.key);
    if (resumed_results_ && (owner.empty() || owner == resumed_results_)) return;
    throw InputError(text::concat(
        "--dump ", path_.string(), " holds ", report::readable(results::full_id(c), {}), " from another run",
        owner.empty() ? "" : ", whose results went to " + report::readable(owner, {}),
        ". Name a new dump, or resume with --force to replace such cases"));
  }

  void begin(results::Writer& file) override { results_ = name_in_dump(file.path()); }

  bool has_lost(const spec::Case& c) const override { return !dump_->holds(c.key); }

  results::State take(client::Worker& worker, results::Row& row) override {
    const auto offered = std::exchange(offered_, std::nullopt);
    dump_->add(row.subject,
               offered && offered->first == row.subject.key
                   ? offered->second
                   : evaluate(worker, {.subject = row.subject, .settings = settings_, .with_inputs = true}),
               results_);
    ++dumped_;
    return results::State::done;
  }

  void finish(client::Worker& /*worker*/) override {
    spdlog::info("dumped {} to {}", text::counted(dumped_, "case"), path_.string());
    dump_.reset();
  }

 private:
  /// Relative to the dump's folder, so that the two can be moved together.
  std::string name_in_dump(const std::filesystem::path& results) const {
    return proximate(absolute(results), absolute(path_).parent_path());
  }

  std::filesystem::path path_;
  std::string results_;
  std::optional<std::string> resumed_results_;
  bool forced_ = false;
  protocol::Settings settings_;
  std::unique_ptr<Dump> dump_;
  std::optional<std::pair<std::string, Evaluated>> offered_;
  std::int64_t dumped_ = 0;
};

/// What a variant is another way to compute, with none of the settings that could make it less exact.
spec::Case baseline_of(spec::Case variant) {
  variant.op_name = variant.baseline_op();
  variant.key = variant.variant.value().baseline_key;
  variant.variant.reset();
  variant.settings = {.threads = variant.settings.threads};
  return variant;
}

class Checking : public sweep::FollowUp {
 public:
  Checking(CheckOptions checking, Dumping* dumping)
      : FollowUp("check", {.rtol = checking.tolerance.rtol, .atol = checking.tolerance.atol}),
        checking_(std::move(checking)),
        dumping_(dumping) {}

  void prepare(const sweep::Options& run, client::Worker& worker) override {
    settings_ = settings_to_evaluate(run);
    referee_.emplace(checking_, std::span(&worker.options(), 1));
  }

  void kept(const results::Row& row) override {
    if (row.check) ++counts_[row.check->verdict];
  }

  void before_timing(protocol::Measure& request) override {
    request.spot_checks = referee_->spot_checks(request.subject);
  }

  results::State take(client::Worker& worker, results::Row& row) override {
    row.check.reset();
    // A row that an earlier run timed left no calls behind. Others are timed in the same way, for the check
    // alone.
    if (!referee_->has_spot_checks(row.subject))
      worker.ask(protocol::Measure{row.subject, settings_, referee_->spot_checks(row.subject)});
    const Checked found = judged(worker, row.subject);
    if (!found.error.empty()) throw std::runtime_error(found.error);
    const Check& check = row.check.emplace(found.check);
    ++counts_[check.verdict];
    const bool mismatch = check.verdict == CheckOutcome::mismatch;
    if (check.reason) {
      spdlog::log(mismatch ? spdlog::level::err : spdlog::level::warn, "{}: {}: {}",
                  report::readable(results::full_id(row.subject), {}), name_of(check.verdict),
                  report::readable(*check.reason, {}));
    }
    return mismatch ? results::State::failed : results::State::done;
  }

  void finish(client::Worker& /*worker*/) override {
    spdlog::info("check: {} passed, {} mismatched, {} not checked", counts_[CheckOutcome::passed],
                 counts_[CheckOutcome::mismatch], counts_[CheckOutcome::not_checked]);
  }

 private:
  Checked judged(client::Worker& worker, const spec::Case& c) {
    const Subject subject{.worker = worker, .c = c};
    if (c.variant) return referee_->check(baseline_of(c), subject, settings_);
    const Evaluated first =
        evaluate(worker, {.subject = c, .settings = settings_, .with_inputs = dumping_ != nullptr});
    if (dumping_ != nullptr) dumping_->offer(c, first);
    return referee_->check_alone(subject, settings_, first);
  }

  CheckOptions checking_;
  std::optional<Referee> referee_;
  Dumping* dumping_;
  protocol::Settings settings_;
  std::map<CheckOutcome, std::int64_t> counts_;
};

}  // namespace

void add_follow_ups(const TensorOptions& options, sweep::FollowUps& follow_ups) {
  auto dumping = options.dump.empty() ? nullptr : std::make_unique<Dumping>(options.dump);
  if (options.check) follow_ups.push_back(std::make_unique<Checking>(options.checking, dumping.get()));
  if (dumping) follow_ups.push_back(std::move(dumping));
}

}  // namespace opbench::numerics
