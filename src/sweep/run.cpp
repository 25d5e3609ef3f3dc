#include "sweep/run.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <mutex>
#include <thread>

#include "os/host.h"
#include "os/interrupt.h"
#include "sweep/destination.h"
#include "sweep/file_hashes.h"
#include "sweep/progress.h"

namespace opbench::sweep {
namespace {

using Workers = std::vector<std::unique_ptr<client::Worker>>;

Workers start_workers(const Options& options) {
  const auto start = [&](const std::string& device) {
    auto options = options.worker;
    options.setup.device = device;
    return std::make_unique<client::Worker>(options);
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
spec::Cursor pending(const Chosen& chosen, const Finished& finished, int repeat) {
  return [&finished, repeat, next = chosen.cases()] {
    auto c = next();
    while (c && finished.contains(results::identity(c->key, repeat))) c = next();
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

  void begin(client::Worker& worker) {
    guarded([&] {
      file_.write(*header_);
      for (const auto& pass : follow_ups_) pass->begin(file_, worker);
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
    for (const auto& pass : follow_ups_) guarded([&] { pass->finish(worker); });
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
    try {
      if (options_.settings.warmup == 0 && options_.settings.iteration == 0)
        row.status = results::Status::skipped;
      else
        row.measurement = worker.ask(request);
    } catch (const client::RequestError& error) {
      row.status = error.status;
      row.error = error.what();
    }
    row.subject = std::move(request.subject);
    return row;
  }

  void record(client::Worker& worker, results::Row row) {
    const std::lock_guard lock(mutex_);
    row.files = file_hashes_.of(row.subject);
    const auto passes = std::span(follow_ups_).first(row.repeat == 0 ? follow_ups_.size() : 0);
    for (const auto& pass : passes) {
      try {
        pass->after_case(worker, row);
      } catch (const os::Interrupted&) {
        // The row would lack what the pass was to add, so a resume runs the case whole.
        throw;
      } catch (const std::exception& error) {
        row.measurement.warnings.push_back(fmt::format("extra pass: {}", error.what()));
        spdlog::error("{} was timed, and then: {}", full_id(row.subject), error.what());
        outcome_.follow_up_failed = true;
      }
    }
    file_.write(line_of(row));
    ++outcome_.measured;
    outcome_.failures += results::is_failure(row.status);
    progress_.finished(row);
    for (const auto& pass : passes) pass->after_row(worker, row);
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
  std::mutex mutex_;
};

void count_resumed(const Chosen& chosen, const Finished& finished, int repeats, Outcome& outcome) {
  if (finished.empty()) return;
  std::uint64_t reweighted = 0, mismatches = 0;
  for (const auto next = chosen.cases(); const auto c = next();) {
    for (int repeat = 0; repeat < repeats; ++repeat) {
      const auto row = finished.find(results::identity(c->key, repeat));
      if (row == finished.end()) continue;
      ++outcome.resumed;
      outcome.failures += row->second.failure;
      mismatches += row->second.mismatch;
      reweighted += row->second.count != c->count.value_or(0);
    }
  }
  outcome.follow_up_failed = mismatches > 0;
  if (mismatches > 0)
    spdlog::error("{} rows of the resumed file mismatched. --retry-failed runs them again", mismatches);
  if (reweighted > 0)
    spdlog::warn("{} rows keep the count that they were run with, not the config's. Reports weigh by theirs",
                 reweighted);
}

bool has_resumed_work(const Chosen& chosen, const Finished& finished, const FollowUps& follow_ups) {
  bool any = false;
  if (finished.empty() || follow_ups.empty()) return any;
  for (const auto next = chosen.cases(); const auto c = next();) {
    const auto row = finished.find(results::identity(c->key, 0));
    if (row == finished.end() || row->second.failure) continue;
    for (const auto& pass : follow_ups) any |= pass->resumed(*c);
  }
  return any;
}

}  // namespace

Outcome run(const spec::Sweep& sweep, const Options& options, const FollowUps& follow_ups) {
  const Chosen chosen = choose(sweep, options.selection);
  Outcome outcome{.file = file_for(options.destination)};
  os::catch_interrupts();
  results::Writer file(outcome.file, existing_results(options.destination));
  const Workers workers = start_workers(options);
  client::Worker& first = *workers.front();
  auto header = make_header(options, first.info());
  header.run_options["cases"] = chosen.size;
  write_field(header.run_options, "sweep_hash", chosen.sweep_hash);

  const Finished finished = finished_rows(outcome.file, options.destination, header, chosen, follow_ups);
  count_resumed(chosen, finished, options.repeats, outcome);
  const std::uint64_t rows = chosen.size * options.repeats - outcome.resumed;
  if (rows > 0) resolve(first, pending(chosen, finished, 0));
  for (const auto& pass : follow_ups) pass->check(options, first);

  if (has_resumed_work(chosen, finished, follow_ups) || rows > 0 || finished.empty()) {
    Run run(options, follow_ups, file, std::move(header), rows, outcome);
    run.begin(first);
    for (int repeat = 0; repeat < options.repeats && !run.stopping(); ++repeat) {
      if (repeat > 0) run.guarded([&] { first.stop(); });
      run.measure_all(workers, pending(chosen, finished, repeat), repeat);
    }
    run.finish(first);
  }
  for (const auto& pass : follow_ups) outcome.follow_up_failed |= pass->failed();
  return outcome;
}

}  // namespace opbench::sweep
