#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ops/bind/signature.h"

namespace opbench::ops {

inline bool is_enum(Kind kind) {
  return kind == Kind::dtype || kind == Kind::layout || kind == Kind::memory_format;
}

/// The dispatcher's number for a dtype, a layout or a memory format, given as Python spells it.
std::optional<std::int64_t> enum_value(Kind kind, const std::string& name);

/// Whether `number` is one of those numbers. Traces hold them, and libtorch indexes tables by them unchecked.
bool is_enum_value(Kind kind, std::int64_t number);

std::vector<std::string> enum_names(Kind kind);

}  // namespace opbench::ops
