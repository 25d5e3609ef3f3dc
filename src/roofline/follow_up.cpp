#include "roofline/follow_up.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "os/host.h"
#include "roofline/limit.h"
#include "stats/summary.h"

namespace opbench::roofline {
namespace {

using protocol::Pass;

/// Memory is probed in the run's own mode and cache state, since these decide where data comes from.
protocol::Settings probe_settings(Resource resource, protocol::Settings settings) {
  settings.backward = false;
  settings.no_grad = true;
  settings.warmup = 2;
  settings.iteration = 7;
  if (resource == Resource::compute) {
    settings.cache = protocol::Cache::warm;
    settings.rotate.reset();
  }
  return settings;
}

/// At least the size of the device's last cache, or 0 if it is unknown.
std::int64_t cache_bytes(const protocol::WorkerInfo& worker) {
  if (worker.device != "cpu") return worker.device_facts.value("flush_bytes", std::int64_t{0});
  const auto caches = os::cache_bytes();
  return caches.empty() ? 0 : caches.rbegin()->second;
}

class Roofline : public sweep::FollowUp {
 public:
  Roofline() : FollowUp("roofline") {}

  void prepare(const sweep::Options& run, client::Worker& worker) override {
    settings_ = run.settings;
    if (settings_.iteration == 0) throw InputError("-i 0 times no case, so there is nothing for --roofline");
    ceilings_.emplace([this](Resource resource, const auto& call) { return probe(resource, call); },
                      cache_bytes(worker.info()));
  }

  void begin(results::Writer& file) override { file_ = &file; }

  results::State take(client::Worker& worker, results::Row& row) override {
    worker_ = &worker;
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      const auto limit = limit_of(row.measurement.of(pass), *ceilings_);
      if (!limit) continue;
      row.roofline[name_of(pass)] = *limit;
      if (limit->limit_ms > 1.1 * stats::median(row.measurement.of(pass).samples())) {
        row.measurement.warnings.push_back(
            {"roofline", "the " + name_of(pass) + " pass beat its ceiling, so its share is no measure"});
      }
    }
    return results::State::done;
  }

 private:
  std::optional<Rates> probe(Resource resource, const std::vector<std::string>& call) {
    if (!std::exchange(announced_, true)) spdlog::info("measuring ceilings as cases need them");
    protocol::PassMeasurement pass;
    try {
      const spec::Case c = spec::Sweep({.inline_call = call}).cases()().value();
      pass = worker_->ask(protocol::Measure{c, probe_settings(resource, settings_)}).forward;
    } catch (const client::RequestError& error) {
      // A dtype may lack one of the kernels. Any other loss would leave a ceiling too low.
      if (error.status != results::Status::failed || resource == Resource::memory) {
        throw std::runtime_error("the ceiling probe " + text::join(call, " ") + " failed: " + error.what());
      }
      spdlog::debug("no ceiling from {}: {}", text::join(call, " "), error.what());
      return std::nullopt;
    }
    // Whatever disturbs a sample slows it, so the fastest is nearest to the ceiling.
    const Seconds time = Milliseconds(std::ranges::min(pass.samples()));
    const auto rate = [&](const std::optional<double>& count) { return count.value_or(0) / time.count(); };
    const Rates rates{rate(pass.flops), rate(pass.bytes), rate(pass.bytes_read), time};
    file_->write({{"roofline_probe", text::join(call, " ")},
                  {"resource", resource},
                  {"flops_per_second", rates.flops},
                  {"bytes_per_second", rates.bytes}});
    return rates;
  }

  protocol::Settings settings_;
  std::optional<Ceilings> ceilings_;
  results::Writer* file_ = nullptr;
  client::Worker* worker_ = nullptr;  ///< That of the case in hand. A run's devices are all alike.
  bool announced_ = false;
};

}  // namespace

std::unique_ptr<sweep::FollowUp> follow_up() { return std::make_unique<Roofline>(); }

}  // namespace opbench::roofline
