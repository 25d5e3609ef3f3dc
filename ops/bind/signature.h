#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/case/argument.h"

namespace c10 {
struct FunctionSchema;
}

namespace opbench::ops {

/// `other` is what a config cannot write, such as a generator or a stream.
enum class Kind {
  any,
  tensor,
  scalar,
  integer,
  real,
  complex,
  boolean,
  string,
  device,
  dtype,
  layout,
  memory_format,
  other
};

struct Type {
  Kind kind = Kind::any;  ///< Of the items, for a list.
  bool optional = false;
  bool list = false;
  bool optional_items = false;
  int length = 0;    ///< The N of int[N]: one integer stands for N equal ones.
  std::string text;  ///< For errors.
};

struct Parameter {
  std::string name;
  Type type;
  std::optional<spec::Argument> default_value;
  bool keyword_only = false;
  bool written = false;

  bool is_out() const { return keyword_only && written; }
};

struct Signature {
  std::vector<Parameter> parameters;
  bool variadic = false;  ///< Takes any further arguments.
  /// The results are arguments that the call overwrites, so a second call would extend the first one's graph.
  bool in_place = false;

  bool has_out() const { return !parameters.empty() && parameters.back().is_out(); }
};

Signature signature_of(const c10::FunctionSchema& schema);

/// From parameters as a schema writes them: "Tensor x, float alpha=1.0". Throws InputError.
Signature typed_signature(const std::string& parameters);

/// From parameters as Python writes them: "input, p=0.5, *, mode='mean'".
Signature python_signature(std::string_view parameters);

}  // namespace opbench::ops
