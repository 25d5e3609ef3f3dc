#include "profilers/after_timing.h"

#include <spdlog/spdlog.h>

#include "os/interrupt.h"

namespace opbench::profilers {

void AfterTiming::prepare(const sweep::Options& run, client::Worker& worker) {
  run_options_ = &run;
  get_ready(worker);
}

results::State AfterTiming::take(client::Worker&, results::Row& row) {
  cases_.push_back(row.subject);
  return results::State::missing;
}

void AfterTiming::finish(client::Worker& worker) {
  try {
    worker.stop();
  } catch (const os::Interrupted&) {
    spdlog::debug("interrupted: each profile now saves what it has");
  }
  // Where all that is left has failed before, the files of that run stand.
  if (cases_.empty() && run_options().destination.resume) return;
  run(worker, cases_);
  results::LateAttempt done{name, {results::State::done, options}};
  for (const auto& c : cases_)
    if (!undone_.contains(c.key)) done.keys.push_back(c.key);
  if (!done.keys.empty()) file().write(done);
}

protocol::Calls AfterTiming::calls_of(const spec::Case& c, std::int64_t warmup,
                                      std::int64_t iteration) const {
  const auto& settings = run_options().settings;
  if (settings.warmup == 0 && settings.iteration == 0) return {c, settings, warmup, iteration};
  return {c, settings, settings.warmup.value_or(warmup), settings.iteration.value_or(iteration)};
}

void AfterTiming::check_kineto(client::Worker& worker, const std::optional<protocol::Cupti>& cupti) {
  try {
    if (!worker.ask(protocol::CheckKineto{cupti}))
      throw InputError("this libtorch's profiler records nothing");
  } catch (const client::RequestError& error) {
    throw InputError(error.what());
  }
  // CUPTI stays hooked into a process, and slows its launches.
  worker.stop();
}

void AfterTiming::fail(std::span<const spec::Case> cases, const std::string& message) {
  leave(cases, message);
  results::LateAttempt failed{name, {results::State::failed, options, message}};
  for (const auto& c : cases) failed.keys.push_back(c.key);
  file().write(failed);
}

void AfterTiming::leave(std::span<const spec::Case> cases, const std::string& message) {
  spdlog::error("{}", message);
  for (const auto& c : cases) undone_.insert(c.key);
}

}  // namespace opbench::profilers
