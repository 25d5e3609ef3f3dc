#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "spec/case/argument.h"
#include "spec/case/case_settings.h"
#include "text/json.h"

namespace opbench::spec {

/// What makes a case another way to compute its baseline, whose `id`, `config` and `axes` it shares.
struct Variant {
  std::string name;
  std::string baseline_op, baseline_key;
  /// Where a relative file in the variant's operator starts: its config's folder, or for --variant the
  /// working directory.
  std::string directory;
};
OPBENCH_JSON_FIELDS(Variant, name, baseline_op, baseline_key, directory)

/// What tables and flags call a case that has variants. No variant may have this name.
inline constexpr auto baseline_name = "baseline";

/// One operator with one set of arguments, all macros and axes expanded.
struct Case {
  std::string op_name;         ///< What runs: in a variant, the variant's own operator.
  std::string id;              ///< CONFIG|BUILD|INPUT: a position, as in PARAM.
  std::string key;             ///< A hash of the operator, arguments and settings, with an occurrence number.
  Json config;                 ///< {"build", "input"}, as results echo it.
  Json axes = Json::object();  ///< This case's value of each axis.
  std::optional<std::int64_t> count;  ///< How often a model makes this call: its weight in reports.
  std::string origin;                 ///< "FILE:LINE: PATH" of its input entry, to begin an error with.
  std::string directory;              ///< The config's folder, absolute. Relative file names start there.
  CaseSettings settings;
  std::optional<Variant> variant;
  std::optional<double> flops, bytes;  ///< The work of one forward call, where its config states it.

  /// The operator of its config's entry. This, and never `op_name` or `settings`, decides its data.
  const std::string& baseline_op() const { return variant ? variant->baseline_op : op_name; }
  /// Where a relative file in `op_name` starts.
  const std::string& op_directory() const { return variant ? variant->directory : directory; }
};
OPBENCH_JSON_FIELDS(Case, op_name, id, key, config, axes, count, origin, directory, settings, variant, flops,
                    bytes)

/// The typed arguments of a case's `config`.
struct Calls {
  Call build, input;
};
Calls parse_calls(const Json& config);

/// The input arguments in short, after those of the build if any: "float32[64,256], float32[256,64], dim=-1".
std::string describe(const Json& config);

/// Of an operator and its arguments. It is the hash in the key of a case with no settings.
std::uint64_t content_hash(const std::string& op_name, const Json& config);

}  // namespace opbench::spec
