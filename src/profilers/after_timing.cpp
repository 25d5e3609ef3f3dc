#include "profilers/after_timing.h"

#include <spdlog/spdlog.h>

#include "os/interrupt.h"

namespace opbench::profilers {

void AfterTiming::check(const sweep::Options& run, client::Worker& worker) {
  run_options_ = &run;
  prepare(worker);
}

bool AfterTiming::resumed(const spec::Case& c) {
  cases_.push_back(c);
  return true;
}

void AfterTiming::after_row(client::Worker&, const results::Row& row) {
  if (!results::is_failure(row.status)) cases_.push_back(row.subject);
}

void AfterTiming::finish(client::Worker& worker) {
  try {
    worker.stop();
  } catch (const os::Interrupted&) {
    spdlog::debug("interrupted: each profile now saves what it has");
  }
  run(worker, cases_);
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

void AfterTiming::fail(const std::string& message) {
  spdlog::error("{}", message);
  failed_ = true;
}

}  // namespace opbench::profilers
