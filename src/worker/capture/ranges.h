#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/timing/observer.h"
#include "spec/case/case.h"

namespace opbench::capture {

/// Puts a case's calls in the ranges that profilers read.
std::unique_ptr<timing::Observer> ranges_for(const spec::Case& c);

/// The profiler that this process runs under, if any.
std::optional<std::string> active_profiler();

}  // namespace opbench::capture
