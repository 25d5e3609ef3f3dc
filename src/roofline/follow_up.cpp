#include "roofline/follow_up.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>

#include "os/host.h"
#include "roofline/limit.h"
#include "spec/case/device.h"
#include "stats/summary.h"

namespace opbench::roofline {
namespace {

using protocol::Pass;

/// Memory is probed in the run's own mode and cache state, since these decide where data comes from.
protocol::Settings probe_settings(Resource resource, protocol::Settings settings) {
  settings.backward = false;
  settings.no_grad = true;
  settings.same_values = true;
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
  if (spec::device_type(worker.device) != "cpu")
    return worker.device_facts.value("flush_bytes", std::int64_t{0});
  const auto caches = os::cache_bytes();
  return caches.empty() ? 0 : caches.rbegin()->second;
}

class Roofline : public sweep::FollowUp {
 public:
  Roofline() : FollowUp("roofline") {}

  void prepare(const sweep::Options& run, client::Worker& worker) override {
    settings_ = run.settings;
    if (settings_.iteration == 0) throw InputError("-i 0 times no case, so there is nothing for --roofline");
    cache_bytes_ = cache_bytes(worker.info());
  }

  void begin(results::Writer& file) override { file_ = &file; }

  results::State take(client::Worker& worker, results::Row& row) override {
    worker_ = &worker;
    Ceilings& ceilings =
        ceilings_under({.threads = row.subject.settings.threads, .tf32 = row.subject.settings.tf32});
    for (const Pass pass : protocol::all_passes) {
      const auto limit = limit_of(row.measurement.of(pass), ceilings);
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
  /// Threads and TF32 change what the device can do, and the other settings only what a case makes of it.
  Ceilings& ceilings_under(const spec::CaseSettings& settings) {
    const auto probe_under = [this, settings](Resource resource, const auto& call) {
      return probe(resource, call, settings);
    };
    return ceilings_.try_emplace(describe(settings), probe_under, cache_bytes_).first->second;
  }

  std::optional<Rates> probe(Resource resource, const std::vector<std::string>& call,
                             const spec::CaseSettings& settings) {
    if (!std::exchange(announced_, true)) spdlog::info("measuring ceilings as cases need them");
    protocol::PassMeasurement pass;
    try {
      spec::Case c = spec::Sweep({.inline_call = call}).cases()().value();
      c.settings = settings;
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
                  {"settings", settings},
                  {"flops_per_second", rates.flops},
                  {"bytes_per_second", rates.bytes}});
    return rates;
  }

  protocol::Settings settings_;
  std::int64_t cache_bytes_ = 0;
  std::map<std::string, Ceilings> ceilings_;
  results::Writer* file_ = nullptr;
  client::Worker* worker_ = nullptr;  ///< That of the case in hand. A run's devices are all alike.
  bool announced_ = false;
};

}  // namespace

std::unique_ptr<sweep::FollowUp> follow_up() { return std::make_unique<Roofline>(); }

}  // namespace opbench::roofline
