#pragma once

#include <cstdint>
#include <vector>

namespace opbench::inputs {

/// SplitMix64 (Steele, Lea and Flood, 2014). Inputs do not use libtorch's generator, so that two builds of
/// PyTorch, or two devices, are given the same values.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  /// One of many independent streams of a seed.
  Random(std::uint64_t seed, std::uint64_t stream) : state_(Random(Random(seed).next() + stream).next()) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += increment;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// As this would be after `count` more numbers.
  Random skipped(std::uint64_t count) const { return Random(state_ + count * increment); }

  /// In [0, 1).
  double unit() { return static_cast<double>(static_cast<std::int64_t>(next() >> 11)) * 0x1p-53; }

  /// In [low, high].
  std::int64_t between(std::int64_t low, std::int64_t high);
  double normal();
  /// In [0, count), value k with weight (k + 1)^-exponent.
  std::int64_t zipf(std::int64_t count, double exponent);
  /// `count` values in [0, high], in ascending order.
  std::vector<std::int64_t> sorted(std::int64_t count, std::int64_t high);

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;

  std::uint64_t state_;
};

}  // namespace opbench::inputs
