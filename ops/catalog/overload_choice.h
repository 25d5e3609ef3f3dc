#pragma once

#include "ops/catalog/catalog.h"
#include "ops/catalog/names.h"
#include "spec/case/argument.h"

namespace opbench::ops {

struct Choice {
  const Overload* overload = nullptr;
  NamedValues values;
};

/// The overload that fits `input` best. `build` is empty, or holds a schema as text, as in PARAM. Throws
/// InputError, with each candidate and why it does not fit.
Choice choose(DispatcherName name, const spec::Call& build, spec::Call input);

}  // namespace opbench::ops
