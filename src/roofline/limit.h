#pragma once

#include <optional>

#include "protocol/measurement.h"
#include "roofline/ceilings.h"

namespace opbench::roofline {

using results::Limit;

/// Nothing if the pass has no formula, or if a ceiling that it needs cannot be measured.
std::optional<Limit> limit_of(const protocol::PassMeasurement& pass, Ceilings& ceilings);

}  // namespace opbench::roofline
