#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "spec/case/argument.h"
#include "text/json.h"

namespace opbench::spec {

/// One operator with one set of arguments, all macros and axes expanded.
struct Case {
  std::string op_name;
  std::string id;              ///< CONFIG|BUILD|INPUT: a position, as in PARAM.
  std::string key;             ///< A hash of the operator and its arguments, with an occurrence number.
  Json config;                 ///< {"build", "input"}, as results echo it.
  Json axes = Json::object();  ///< This case's value of each axis.
  std::optional<std::int64_t> count;  ///< How often a model makes this call: its weight in reports.
  std::string origin;                 ///< "FILE:LINE: PATH" of its input entry, to begin an error with.
  std::string directory;              ///< The config's folder, absolute. Relative file names start there.
};
OPBENCH_JSON_FIELDS(Case, op_name, id, key, config, axes, count, origin, directory)

/// The typed arguments of a case's `config`.
struct Calls {
  Call build, input;
};
Calls parse_calls(const Json& config);

/// The input arguments in short, after those of the build if any: "float32[64,256], float32[256,64], dim=-1".
std::string describe(const Json& config);

/// The hash in a key. It leaves out the occurrence number, so identical cases share it.
std::uint64_t content_hash(const std::string& op_name, const Json& config);

}  // namespace opbench::spec
