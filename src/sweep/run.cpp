#include "sweep/run.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <mutex>
#include <span>
#include <thread>

#include "os/host.h"
#include "os/interrupt.h"
#include "results/peak_rates.h"
#include "spec/syntax/operator_log.h"
#include "sweep/case_files.h"
#include "sweep/progress.h"
#include "sweep/resume.h"

namespace opbench::sweep {
namespace {

using Workers = std::vector<std::unique_ptr<client::Worker>>;

Workers start_workers(const Options& options, const Chosen& chosen) {
  auto worker = worker_for(options.worker, chosen.cases());
  const auto start = [&](const std::string& device) {
    worker.setup.device = device;
    return std::make_unique<client::Worker>(worker);
  };
  Workers workers;
  if (options.devices == std::vector<std::string>{"all"}) {
    workers.push_back(start("cuda:0"));
    for (int index = 1; index < workers.front()->info().device_count; ++index)
      workers.push_back(start(fmt::format("cuda:{}", index)));
  } else {
    for (const auto& device : options.devices) workers.push_back(start(device));
  }
  if (workers.empty()) workers.push_back(start(options.worker.setup.device));

  for (std::size_t later = 1; later < workers.size(); ++later) {
    const auto& info = workers[later]->info();
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const auto& other = workers[earlier]->info();
      if (info.device == other.device && info.device != "cpu")
        throw InputError(
            fmt::format("--devices names {} twice, and two workers would slow each other", info.device));
      if (info.device_name != other.device_name) {
        throw InputError(fmt::format("--devices shares cases among equal devices, but {} is {} and {} is {}",
                                     other.device, other.device_name, info.device, info.device_name));
      }
    }
  }
  return workers;
}

/// The cases of one repeat that the file lacks.
spec::Cursor pending(const Chosen& chosen, const Resumed& resumed, int repeat) {
  return [&resumed, repeat, next = chosen.cases()] {
    auto c = next();
    while (c && resumed.timed.contains(results::identity(c->key, repeat))) c = next();
    return c;
  };
}

/// A run between its header and its last line. A thread for each worker takes cases from it.
class Run {
 public:
  Run(const Options& options, const FollowUps& follow_ups, results::Writer& file, results::Header header,
      std::uint64_t rows, Outcome& outcome)
      : options_(options),
        follow_ups_(follow_ups),
        file_(file),
        header_(std::make_shared<const results::Header>(std::move(header))),
        progress_(rows),
        outcome_(outcome) {}

  void begin() {
    guarded([&] {
      file_.write(line_of(*header_));
      file_.commit();
      for (const auto& follow_up : follow_ups_) follow_up->begin(file_);
    });
  }

  /// A row that gains something is written again, with the timing that it had.
  void catch_up(client::Worker& worker, std::vector<Unfinished> cases) {
    guarded([&] {
      for (auto& [row, needs] : cases) {
        if (stopping()) return;
        bool gained = false;
        for (FollowUp* follow_up : needs) gained |= follow(*follow_up, worker, row);
        if (gained) file_.write(line_of(row));
      }
    });
  }

  void measure_all(const Workers& workers, const spec::Cursor& cases, int repeat) {
    const auto serve = [&](client::Worker& worker) {
      guarded([&] {
        while (auto c = take(cases)) record(worker, measure(worker, std::move(*c), repeat));
      });
    };
    std::vector<std::jthread> others;
    for (const auto& worker : std::span(workers).subspan(1)) {
      others.emplace_back([&] {
        serve(*worker);
        // A process that this thread started would die with it.
        guarded([&] { worker->stop(); });
      });
    }
    serve(*workers.front());
  }

  void finish(client::Worker& worker) {
    progress_.clear();
    for (const auto& follow_up : follow_ups_) {
      // What needs the disk would fail as the last write did. It stays missing, for a resume.
      if (!write_failed_) guarded([&] { follow_up->finish(worker); });
      outcome_.follow_up_failed |= follow_up->fell_short();
    }
    guarded([&] {
      Json last = {{"finish_time", results::timestamp()}};
      if (stopping()) last["interrupted"] = true;
      file_.write(last);
    });
  }

  bool stopping() const { return outcome_.interrupted || !outcome_.stopped_by.empty(); }

  /// Turns what `step` throws into the end of the run.
  void guarded(const std::function<void()>& step) {
    try {
      step();
    } catch (const os::Interrupted&) {
      const std::lock_guard lock(mutex_);
      outcome_.interrupted = true;
    } catch (const std::exception& error) {
      const std::lock_guard lock(mutex_);
      if (outcome_.stopped_by.empty()) outcome_.stopped_by = error.what();
      write_failed_ |= dynamic_cast<const os::WriteError*>(&error) != nullptr;
    }
  }

 private:
  std::optional<spec::Case> take(const spec::Cursor& cases) {
    const std::lock_guard lock(mutex_);
    auto c = stopping() ? std::nullopt : cases();
    if (c) os::check_interrupt();
    if (c) progress_.starting(*c);
    return c;
  }

  results::Row measure(client::Worker& worker, spec::Case c, int repeat) const {
    protocol::Measure request{std::move(c), options_.settings};
    results::Row row{.repeat = repeat, .host = host_, .device = worker.info().device, .header = header_};
    if (repeat == 0)
      for (const auto& follow_up : follow_ups_) follow_up->before_timing(request);
    try {
      if (spec::is_logged_call(request.subject.config))
        row.error = text::join(worker.ask(protocol::Resolve{{request.subject}}), "");
      if (row.error.empty() && (options_.settings.warmup != 0 || options_.settings.iteration != 0))
        row.measurement = worker.ask(request);
      if (!row.error.empty() || options_.settings.iteration == 0) row.status = results::Status::skipped;
    } catch (const client::RequestError& error) {
      row.status = error.status;
      row.error = error.what();
    }
    row.subject = std::move(request.subject);
    const auto impossible = results::impossible_rates(row.measurement, row.subject, worker.info(),
                                                      options_.worker.setup, options_.settings);
    std::ranges::copy(impossible, std::back_inserter(row.measurement.warnings));
    return row;
  }

  /// False if the follow-up put the case off.
  bool follow(FollowUp& follow_up, client::Worker& worker, results::Row& row) {
    results::Attempt attempt{.options = follow_up.options};
    // After an interrupt or a failed write, no row is written, and a resume runs the case whole.
    try {
      // A row with an error here was skipped, since this PyTorch lacks its operator.
      attempt.state = row.error.empty() ? follow_up.take(worker, row) : results::State::done;
    } catch (const os::Interrupted&) {
      throw;
    } catch (const os::WriteError&) {
      throw;
    } catch (const std::exception& error) {
      attempt = {results::State::failed, follow_up.options, error.what()};
      spdlog::error("{} was timed, but its {} failed: {}", full_id(row.subject), follow_up.name,
                    error.what());
    }
    if (attempt.state == results::State::missing) return false;
    outcome_.follow_up_failed |= attempt.state == results::State::failed;
    row.follow_ups[follow_up.name] = std::move(attempt);
    return true;
  }

  void record(client::Worker& worker, results::Row row) {
    const std::lock_guard lock(mutex_);
    if (write_failed_) return;
    row.files = file_hashes_.of(row.subject);
    if (row.repeat == 0 && !results::is_failure(row.status))
      for (const auto& follow_up : follow_ups_) follow(*follow_up, worker, row);
    file_.write(line_of(row));
    ++outcome_.measured;
    outcome_.failures += results::is_failure(row.status);
    progress_.finished(row);
    constexpr std::size_t most_shown = 500;
    if (outcome_.first_rows.size() < most_shown) outcome_.first_rows.push_back(std::move(row));
  }

  const Options& options_;
  const FollowUps& follow_ups_;
  results::Writer& file_;
  std::shared_ptr<const results::Header> header_;
  std::string host_ = os::host_name();
  FileHashes file_hashes_;
  Progress progress_;
  Outcome& outcome_;
  bool write_failed_ = false;
  std::mutex mutex_;
};

}  // namespace

Outcome run(const spec::Sweep& sweep, const Options& given, const FollowUps& follow_ups) {
  const Options options = as_begun(given);
  const Chosen chosen = choose(sweep, options.selection);
  Outcome outcome{.file = options.destination.chosen_file()};
  os::catch_interrupts();
  if (options.destination.force) protect_inputs(sweep, options.worker);
  results::Writer file(outcome.file, options.destination.existing());
  const Workers workers = start_workers(options, chosen);
  client::Worker& first = *workers.front();
  auto header = make_header(options, first.info());
  header.options.cases = static_cast<std::int64_t>(chosen.size);
  header.options.sweep_hash = chosen.sweep_hash;
  for (const auto& follow_up : follow_ups) {
    follow_up->prepare(options, first);
    header.options.follow_ups[follow_up->name] = follow_up->options;
  }
  for (const auto next = chosen.cases(); const auto c = follow_ups.empty() ? std::nullopt : next();)
    for (const auto& follow_up : follow_ups) follow_up->admit(*c);

  Resumed resumed = resume(outcome.file, options.destination, header, chosen, follow_ups);
  outcome.resumed = resumed.timed.size();
  outcome.failures = resumed.failed_timings;
  outcome.follow_up_failed = resumed.failed_follow_ups > 0;
  const std::uint64_t rows = chosen.size * options.repeats - outcome.resumed;
  if (rows == 0 && outcome.resumed > 0 && resumed.unfinished.empty()) return outcome;
  resolve(first, pending(chosen, resumed, 0));

  Run run(options, follow_ups, file, std::move(header), rows, outcome);
  run.begin();
  run.catch_up(first, std::move(resumed.unfinished));
  for (int repeat = 0; repeat < options.repeats && !run.stopping(); ++repeat) {
    if (repeat > 0) run.guarded([&] { first.stop(); });
    run.measure_all(workers, pending(chosen, resumed, repeat), repeat);
  }
  run.finish(first);
  return outcome;
}

}  // namespace opbench::sweep
