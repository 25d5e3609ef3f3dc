#pragma once

#include "spec/case/argument.h"
#include "spec/case/dtype.h"
#include "text/json.h"

// Each throws Fault.
namespace opbench::spec {

Tensor read_tensor(const Json& object);
const Dtype& read_dtype(const Json& value);
MemoryFormat read_memory_format(const Json& value);
Layout read_layout(const Json& value);

}  // namespace opbench::spec
