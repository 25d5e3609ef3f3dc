#include "runtime/inputs/dtype.h"

#include "text/error.h"

namespace opbench::inputs {

c10::ScalarType dtype_named(const std::string& name) {
  const auto& dtypes = c10::getStringToDtypeMap();
  const auto found = dtypes.find(name);
  if (found == dtypes.end()) throw InputError("this libtorch has no dtype " + name + ".");
  return found->second;
}

std::string name_of(c10::ScalarType dtype) { return std::string(c10::getDtypeNames(dtype).first); }

bool is_opaque(c10::ScalarType dtype) {
  using enum c10::ScalarType;
  return c10::isBitsType(dtype) || dtype == Float4_e2m1fn_x2 || (dtype >= UInt1 && dtype <= UInt7) ||
         (dtype >= Int1 && dtype <= Int7);
}

bool is_differentiable(c10::ScalarType dtype) {
  return (c10::isFloatingType(dtype) || c10::isComplexType(dtype)) && !is_opaque(dtype);
}

c10::ScalarType widened(c10::ScalarType dtype) {
  if (!is_differentiable(dtype)) return dtype;
  return c10::isComplexType(dtype) ? c10::kComplexDouble : c10::kDouble;
}

}  // namespace opbench::inputs
