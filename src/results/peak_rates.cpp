#include "results/peak_rates.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>

#include "os/host.h"
#include "spec/case/device.h"
#include "spec/case/dtype.h"
#include "stats/summary.h"
#include "text/strings.h"
#include "text/units.h"

namespace opbench::results {
namespace {

/// What a device cannot exceed in a second.
struct PeakRates {
  std::string device;  ///< In words.
  double flops = 0;
  double bytes = 0;                    ///< Read and written, wherever they lie.
  std::optional<double> memory_bytes;  ///< Read from memory.
  double cache_bytes = 0;              ///< The most that a call can find in the caches. This is no rate.
};

bool cpu_has_matrix_units() {
  static const bool found = [] {
    std::ifstream info("/proc/cpuinfo");
    return std::any_of(std::istream_iterator<std::string>(info), {},
                       [](const std::string& flag) { return flag == "amx_tile" || flag == "sme"; });
  }();
  return found;
}

/// Those of the fastest core on sale, since a virtual machine does not tell its own frequency.
PeakRates peak_of_cpu(int threads, int element_bytes) {
  constexpr double hertz = 6e9;
  // Two multiply-adds of 64 bytes in a cycle. AMX does 16 times as much in 8 and 16 bits.
  constexpr double vector_bytes_a_cycle = 2 * 2 * 64, matrix_units_gain = 16;
  // Two loads and a store.
  constexpr double bytes_a_cycle = 3 * 64;
  // A core has only so many misses in flight, however wide the memory is.
  constexpr double from_memory = 100e9;
  static const auto caches = os::cache_bytes();
  const double gain = element_bytes <= 2 && cpu_has_matrix_units() ? matrix_units_gain : 1;
  return {.device = threads == 1 ? "one thread" : text::concat(threads, " threads"),
          .flops = threads * hertz * gain * vector_bytes_a_cycle / element_bytes,
          .bytes = threads * hertz * bytes_a_cycle,
          .memory_bytes = threads * from_memory,
          // Each thread may have a last-level cache to itself, and copies of none of it in its own.
          .cache_bytes =
              caches.empty() ? HUGE_VAL : 2.0 * threads * static_cast<double>(caches.rbegin()->second)};
}

/// Dense 16-bit FLOPs of a multiprocessor's matrix units in one cycle, by the vendors' white papers.
double matrix_flops_a_cycle(std::string_view architecture) {
  constexpr std::pair<std::string_view, double> known[] = {
      {"sm_7", 1024},  {"sm_80", 2048},  {"sm_86", 1024},  {"sm_89", 1024}, {"sm_90", 4096}, {"sm_10", 8192},
      {"sm_12", 1024}, {"gfx908", 1024}, {"gfx90a", 1024}, {"gfx94", 2048}, {"gfx950", 4096}};
  constexpr double more_than_any = 16384;
  const auto* const found =
      std::ranges::find_if(known, [&](const auto& entry) { return architecture.starts_with(entry.first); });
  return found == std::end(known) ? more_than_any : found->second;
}

PeakRates peak_of_gpu(const protocol::WorkerInfo& worker, int element_bytes) {
  // Cards boost, and are overclocked, beyond the frequency that they report.
  constexpr double headroom = 1.25;
  // Between a multiprocessor and L2, both ways together.
  constexpr double bytes_a_cycle = 256;
  const Json& facts = worker.device_facts;
  const double cycles =
      headroom * facts.value("multiprocessors", 0) * facts.value("max_clock_mhz", 0.0) * 1e6;
  // A byte may hold two 4-bit numbers. Wider ones may go through TF32, or be emulated.
  const double gain = element_bytes == 1 ? 8 : element_bytes == 2 ? 1 : 0.5;
  PeakRates peak{.device = "this GPU",
                 .flops = cycles * gain * matrix_flops_a_cycle(facts.value("architecture", "")),
                 .bytes = cycles * bytes_a_cycle,
                 .cache_bytes = facts.value("last_level_cache_bytes", 0.0)};
  if (const double rate = facts.value("memory_bytes_per_second", 0.0); rate > 0)
    peak.memory_bytes = headroom * rate;
  return peak;
}

/// The size of the narrowest numbers that the pass may compute in.
int narrowest_element(const protocol::PassMeasurement& pass, const spec::Case& subject) {
  // Only matrix units are faster in narrow dtypes, and stated FLOPs may be theirs.
  const spec::Dtype* const dtype =
      spec::find_dtype(pass.matrix_dtype.value_or(subject.flops ? "" : "float32"));
  if (dtype == nullptr) return 1;
  const int bytes = dtype->kind == spec::Dtype::Kind::complex ? dtype->bytes / 2 : dtype->bytes;
  return subject.settings.autocast.value_or(spec::Autocast::off) == spec::Autocast::off ? bytes
                                                                                        : std::min(bytes, 2);
}

/// Empty if the device could do the pass in its time.
std::string excess_of(const protocol::PassMeasurement& pass, const PeakRates& peak, bool flushed) {
  const double seconds = Seconds(Milliseconds(stats::median(pass.samples()))).count();
  const auto beyond = [&](double count, double limit, std::string_view unit, std::string_view where) {
    // A kernel time of 0, and a card that tells nothing of itself, give nothing to compare.
    if (seconds <= 0 || limit <= 0 || count / seconds <= limit) return std::string();
    return text::concat(text::rate(count / seconds, unit), where, " is more than ", peak.device,
                        " can reach, which is at most ", text::rate(limit, unit));
  };
  // A stated count does not say how much of it is read.
  const double read = pass.bytes_read.value_or(pass.bytes.value_or(0) / 2);
  const double from_memory = flushed && pass.bytes_read ? read : read - peak.cache_bytes;
  for (std::string excess : {beyond(pass.flops.value_or(0), peak.flops, "FLOP/s", ""),
                             beyond(pass.bytes.value_or(0), peak.bytes, "B/s", ""),
                             beyond(from_memory, peak.memory_bytes.value_or(0), "B/s", " from memory")})
    if (!excess.empty()) return excess;
  return {};
}

}  // namespace

std::vector<protocol::Warning> impossible_rates(const protocol::Measurement& measurement,
                                                const spec::Case& subject, const protocol::WorkerInfo& worker,
                                                const protocol::WorkerSetup& setup,
                                                const protocol::Settings& settings) {
  const bool on_cpu = spec::device_type(worker.device) == "cpu";
  // A GPU's flush buffer may have been made too small to evict anything.
  const bool flushed = settings.exec_mode == protocol::Mode::discrete &&
                       settings.cache == protocol::Cache::cold && (on_cpu || !setup.flush_bytes);
  std::vector<protocol::Warning> found;
  for (const auto which : protocol::all_passes) {
    const protocol::PassMeasurement& pass = measurement.of(which);
    if (pass.samples().empty() || !(pass.flops || pass.bytes)) continue;
    const int element_bytes = narrowest_element(pass, subject);
    const PeakRates peak = on_cpu
                               ? peak_of_cpu(subject.settings.threads.value_or(setup.threads), element_bytes)
                               : peak_of_gpu(worker, element_bytes);
    const std::string excess = excess_of(pass, peak, flushed);
    if (excess.empty()) continue;
    const protocol::Warning warning("impossible rate", excess);
    found.push_back(which == protocol::Pass::forward ? warning : warning.of_backward());
  }
  return found;
}

}  // namespace opbench::results
