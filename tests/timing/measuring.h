#pragma once

#include <gmock/gmock.h>

#include "runtime/timing/case_timer.h"

namespace opbench::test {

using protocol::Cache;
using protocol::Clock;
using protocol::Mode;
using testing::Contains;

inline protocol::Measurement measured(device::Device& device, const Workload& workload,
                                      const protocol::Settings& settings) {
  timing::Observer nobody;
  return timing::CaseTimer(device, [&] { return workload; }, settings, nobody).measure();
}

inline auto Warns(const std::string& beginning) {
  return testing::Property(&protocol::Warning::text, testing::StartsWith(beginning));
}

/// `count` samples of exactly that many microseconds.
inline auto AreMicroseconds(std::size_t count, double microseconds) {
  return testing::AllOf(testing::SizeIs(count),
                        testing::Each(testing::DoubleNear(microseconds / 1000, 1e-9)));
}

}  // namespace opbench::test
