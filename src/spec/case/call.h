#pragma once

#include <string_view>

#include "spec/case/argument.h"
#include "text/json.h"

namespace opbench::spec {

/// An expanded {"args", "kwargs"}. Null and [] are a call with no arguments. Throws Fault.
Call read_call(const Json& entry);

/// A typed argument's "type", in lower case. Throws Fault.
std::string_view read_type(const Json& argument);

/// Rewrites 64.0 and "64" as 64, and dtypes in lower case, so that files which mean the same echo the same.
void tidy_call(Json& entry);

/// Writes infinities and NaNs as text, since JSON has no such numbers.
void spell_non_finite(Json& value);

}  // namespace opbench::spec
