#include "roofline/ceilings.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace opbench::roofline {
namespace {

using InlineCall = std::vector<std::string>;

constexpr std::int64_t smallest_probe = 32 << 10;
/// The largest probe of memory must miss the cache. It is this many times the cache, within these bounds.
constexpr std::int64_t uncached_in_caches = 4, uncached_at_least = 256 << 20, uncached_at_most = 1 << 30;

constexpr std::int64_t smallest_matrix = 256, largest_matrix = 8192;
/// No larger matrix follows a call this long, since it would take eight times as long.
constexpr Milliseconds long_call(10);

/// Calls whose work grows as n^3. Libraries differ: on a CPU, convolutions and products have different ones.
std::vector<InlineCall> compute_probes(const std::string& dtype, std::int64_t n) {
  const std::string square = fmt::format("{0}[{1},{1}]", dtype, n);
  const std::string transposed = fmt::format("{}{{stride=[1,{}]}}", square, n);
  if (dtype == "int8") return {{"aten::_int_mm", square, square}, {"aten::_int_mm", square, transposed}};
  if (dtype.starts_with("float8")) {
    const std::string one = "float32[]{fill=1}";
    return {{"aten::_scaled_mm", square, transposed, one, one, "out_dtype=bfloat16"}};
  }
  const auto image = [&](const std::string& shape) {
    return fmt::format("{}[{}]{{memory_format=channels_last}}", dtype, shape);
  };
  return {{"aten::mm", square, square},
          {"aten::mm", square, transposed},
          {"aten::conv2d", image(fmt::format("{},{},32,32", n / 256, n / 4)),
           image(fmt::format("{0},{0},1,1", n / 4))}};
}

/// Calls that touch `bytes` of memory: two that only read, a copy, a sum of two arrays, and one in place.
std::vector<InlineCall> memory_probes(std::int64_t bytes) {
  const auto part = [&](int parts) { return fmt::format("float32[{}]{{fill=1}}", bytes / 4 / parts); };
  return {{"aten::sum", part(1)},
          {"aten::dot", part(2), part(2)},
          {"aten::clone", part(2)},
          {"aten::add", part(3), part(3)},
          {"aten::neg_", part(1)}};
}

void raise_to(const Rates& rates, Rates& best) {
  best.bytes = std::max(best.bytes, rates.bytes);
  best.bytes_read = std::max(best.bytes_read, rates.bytes_read);
}

}  // namespace

Ceilings::Ceilings(Probe probe, std::int64_t cache_bytes)
    : probe_(std::move(probe)),
      largest_(static_cast<std::int64_t>(std::bit_ceil(std::clamp<std::uint64_t>(
          uncached_in_caches * cache_bytes, uncached_at_least, uncached_at_most)))) {}

std::optional<double> Ceilings::flops_per_second(const std::string& dtype) {
  if (const auto known = by_dtype_.find(dtype); known != by_dtype_.end()) return known->second;
  std::optional<double> best;
  for (std::size_t kind = 0; kind < compute_probes(dtype, smallest_matrix).size(); ++kind) {
    for (std::int64_t n = smallest_matrix; n <= largest_matrix; n *= 2) {
      const auto rates = probe_(Resource::compute, compute_probes(dtype, n)[kind]);
      if (!rates) break;
      if (rates->flops > 0) best = std::max(best.value_or(0), rates->flops);
      if (rates->call > long_call) break;
    }
  }
  return by_dtype_[dtype] = best;
}

Rates Ceilings::bandwidth(double bytes) {
  std::int64_t size = largest_;
  Rates best = bandwidth_at(size);
  while (size > smallest_probe && static_cast<double>(size) > bytes) raise_to(bandwidth_at(size /= 2), best);
  return best;
}

Rates Ceilings::bandwidth_at(std::int64_t bytes) {
  if (const auto known = by_size_.find(bytes); known != by_size_.end()) return known->second;
  Rates best;
  for (const InlineCall& call : memory_probes(bytes))
    raise_to(probe_(Resource::memory, call).value_or(Rates{}), best);
  return by_size_[bytes] = best;
}

}  // namespace opbench::roofline
