#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/follow_ups.h"
#include "text/units.h"

// The ceilings of a roofline, which are measured and not taken from a data sheet.
//
// A pass can be no faster than its FLOPs at the device's highest rate, or than its bytes at the highest
// bandwidth. A data sheet's figures are ones that no library reaches, so each ceiling is the best of a few
// *probes*: ordinary cases, timed as any other is.
//
//   compute  Matrix products and a convolution in the pass's dtype, doubled in size until a call is long.
//   memory   Sums and copies. Data that fits a cache moves faster, so there is a ceiling for each size, from
//            several times the cache down to the pass's own.
namespace opbench::roofline {

/// What an ordinary case reached in its fastest sample, each a second.
struct Rates {
  double flops = 0, bytes = 0, bytes_read = 0;
  Seconds call{};
};

using results::Resource;

/// Times a case, given as the words after --op. Nothing if this device cannot run it.
using Probe = std::function<std::optional<Rates>(Resource, const std::vector<std::string>& call)>;

/// The highest rates that a device is seen to reach. Each is measured when it is first wanted.
class Ceilings {
 public:
  Ceilings(Probe probe, std::int64_t cache_bytes);

  /// Of matrix products in `dtype`. Nothing if there is no probe for it.
  std::optional<double> flops_per_second(const std::string& dtype);

  /// The best that any probe of about `bytes` or more reaches. A small probe has the faster cache, and a
  /// large one loses less to the overhead of a call; neither may hold the ceiling down.
  Rates bandwidth(double bytes);

 private:
  Rates bandwidth_at(std::int64_t bytes);

  Probe probe_;
  std::int64_t largest_;
  std::map<std::string, std::optional<double>> by_dtype_;
  std::map<std::int64_t, Rates> by_size_;
};

}  // namespace opbench::roofline
