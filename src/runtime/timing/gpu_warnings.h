#pragma once

#include <string_view>
#include <vector>

#include "runtime/timing/sampler.h"

namespace opbench::timing {

/// What the call does, in words.
std::string_view explanation(Obstacle obstacle);

/// Reasons to doubt a GPU's times of one pass, which `sampler` took.
std::vector<protocol::Warning> gpu_warnings(const protocol::PassMeasurement& measured, const Sampler& sampler,
                                            const protocol::Settings& settings,
                                            const device::Device::Overheads& overheads);

}  // namespace opbench::timing
